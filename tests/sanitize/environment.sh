# shellcheck shell=bash
# Sourced from the top of the checkout: how sanitized programs are run.
source scripts/packages.sh
allow_mpi_as_root

# A leak is judged by the allocator's direct caller alone, so that no suppression can hide one of ours.
export ASAN_OPTIONS=malloc_context_size=2
# Clang 14 misreads the thread-local storage of libraries that MPI loads, and its check for leaks then crashes.
ASAN_OPTIONS+=:intercept_tls_get_addr=0
export LSAN_OPTIONS=suppressions=$PWD/tests/sanitize/leaks.txt:print_suppressions=0
export UBSAN_OPTIONS=print_stacktrace=1
export OMPI_MCA_pml=ob1
