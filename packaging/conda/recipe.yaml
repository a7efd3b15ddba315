# For rattler-build; docs/development.md has the command. The versions are those in env/.
context:
  version: "0.1.0"

recipe:
  name: cleanfold
  version: ${{ version }}

source:
  path: ../..

build:
  number: 0

outputs:
  - package:
      name: cleanfold-python

    build:
      noarch: python
      script: python -m pip install --no-deps --no-build-isolation .

    requirements:
      host:
        - python >=3.10
        - hatchling >=1.27
        - pip
      run:
        - python >=3.10
        - numpy
        - pandas
        - safetensors
      # Only export() and Run.model() need PyTorch. As a requirement, it would have to be the build that has
      # the program's LibTorch, and nobody could use pip's.
      run_constraints:
        - pytorch >=2.10

    tests:
      - script:
          - python -c "import cleanfold, cleanfold.frames; assert cleanfold.__version__ == '${{ version }}'"

  - package:
      name: cleanfold

    build:
      string: ${{ flavour }}_h${{ hash }}_0
      skip: not linux
      script: |
        cmake --preset release -G Ninja $CMAKE_ARGS -DCMAKE_PREFIX_PATH="$PREFIX" -DCMAKE_INSTALL_PREFIX="$PREFIX" \
          -DMPIEXEC_EXECUTABLE="$PREFIX/bin/mpirun"
        cmake --build --preset release -j "$CPU_COUNT"
        cmake --install build/release --strip

    requirements:
      build:
        - ${{ compiler('c') }}
        - ${{ compiler('cxx') }}
        - ${{ stdlib('c') }}
        - cmake 4.4.*
        - ninja 1.13.*
        - if: flavour == "cuda"
          then:
            - cuda-nvcc
            - cuda-version 12.9.*
      host:
        - openmpi 5.0.11.*
        - cli11 2.7.*
        - libboost-headers 1.91.*
        - fmt 12.1.*
        - spdlog 1.17.*
        - nlohmann_json 3.12.*
        - tomlplusplus 3.3.*
        - xxhash 0.8.3.*
        - libcurl 8.23.*
        - openssl 3.6.*
        - icu 78.3.*
        - pugixml 1.15.*
        - libjpeg-turbo 3.2.*
        - libpng 1.6.*
        - libtiff 4.7.*
        - libitk-devel 5.4.*
        - libzip 1.12.*
        - zlib 1.3.*
        - if: flavour == "cuda"
          then:
            - libtorch ==2.10.0 cuda129*
            - cuda-version 12.9.*
            - cuda-cudart-dev
            - cuda-libraries-dev
            - cuda-nvrtc-dev
            - cuda-nvtx-dev
            - cudnn 9.10.*
            - nccl 2.*
          else:
            - libtorch ==2.10.0 cpu_mkl*
      # The other libraries export their own requirements.
      run:
        - ${{ pin_subpackage('cleanfold-python', exact=True) }}
        - tomlplusplus 3.3.*
        - libtorch ==2.10.0 ${{ "cuda129*" if flavour == "cuda" else "cpu_mkl*" }}
        - if: flavour == "cuda"
          then: libcudnn 9.10.*

    tests:
      - script:
          - cleanfold --version | grep -F ${{ version }}
          - cleanfold run "$PREFIX/share/doc/cleanfold/configs/demo/demo.toml" -j 2 --fold 0 --set train.epochs=1
          - python -c "import cleanfold; assert cleanfold.load('runs/demo').scores.accuracy.count() == 2"

about:
  summary: Cross-validation of deep networks on a laptop, a GPU node or a SLURM cluster
  license: Apache-2.0
  license_file: LICENSE
