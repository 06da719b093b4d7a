# Registers a test program at each of the given rank counts.
function(add_mpi_test target)
  foreach(ranks IN LISTS ARGN)
    add_test(NAME ${target}_on_${ranks}
             COMMAND ${MPIEXEC_EXECUTABLE} -n ${ranks} --oversubscribe --bind-to none $<TARGET_FILE:${target}>)
    # Waiting ranks must yield, or more ranks than cores crawl.
    set_tests_properties(${target}_on_${ranks} PROPERTIES TIMEOUT 600
                         ENVIRONMENT "OMPI_MCA_pml=ob1;OMPI_MCA_mpi_yield_when_idle=1")
  endforeach()
endfunction()
