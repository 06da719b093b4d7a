# What pairfuse needs from conda-forge, but for a compiler and an MPI. scripts/conda.sh adds those.
name: pairfuse
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cli11
  - cmake >=3.25
  - eigen
  - fmt
  - hdf5 * nompi*
  - libhwy
  - liblzf
  - libutf8proc
  - ninja
  - nlohmann_json
  - zlib
  # Optional.
  - igraph
  - libptscotch
  - pkg-config
  # For the tests.
  - benchmark
  - gtest
  - h5py
  - matplotlib-base
  - numpy
  - pandas
  - pytest
  - pytest-xdist
  - scikit-learn
  - scipy
  - statsmodels
