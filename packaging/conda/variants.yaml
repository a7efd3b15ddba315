flavour: [cpu]  # --variant flavour=cuda chooses the other
c_compiler: [gcc]
c_compiler_version: ["14.3"]
cxx_compiler: [gxx]
cxx_compiler_version: ["14.3"]
c_stdlib: [sysroot]
c_stdlib_version: ["2.28"]
