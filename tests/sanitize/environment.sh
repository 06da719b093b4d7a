# shellcheck shell=bash
# Sourced from the top of the checkout: how sanitized programs are run.
source scripts/packages.sh
allow_mpi_as_root

# A leak is judged by the allocator's direct caller alone, so that no suppression can hide one of ours.
export ASAN_OPTIONS=malloc_context_size=2
export LSAN_OPTIONS=suppressions=$PWD/tests/sanitize/leaks.txt:print_suppressions=0
export UBSAN_OPTIONS=print_stacktrace=1
export OMPI_MCA_pml=ob1
