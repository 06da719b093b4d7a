# Registers a test program at each of the given rank counts.
function(add_mpi_test target)
  # Open MPI 4 and 5 must be allowed more ranks than cores, and waiting ranks must yield, or they crawl.
  set(environment OMPI_MCA_pml=ob1 OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_rmaps_base_oversubscribe=1
                  PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe)
  foreach(ranks IN LISTS ARGN)
    add_test(NAME ${target}_on_${ranks}
             COMMAND ${MPIEXEC_EXECUTABLE} -n ${ranks} --bind-to none $<TARGET_FILE:${target}>)
    set_tests_properties(${target}_on_${ranks} PROPERTIES TIMEOUT 600 ENVIRONMENT "${environment}")
  endforeach()
endfunction()
