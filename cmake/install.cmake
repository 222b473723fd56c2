# `cmake --install` and `cpack` give a tree that runs anywhere on Linux with glibc 2.28: the programs
# find their libraries in lib/dreamweir.
set(programs dreamweir dreamweir-actor dreamweir-coordinator dreamweir-evaluator dreamweir-learner
             dreamweir-model dreamweir-replay)
set(libraries lib/dreamweir)
set_target_properties(${programs} PROPERTIES INSTALL_RPATH $ORIGIN/../${libraries})
install(TARGETS ${programs} RUNTIME_DEPENDENCY_SET needed RUNTIME DESTINATION bin)
cmake_path(GET TORCH_LIBRARY PARENT_PATH torch_libraries)
install(
  RUNTIME_DEPENDENCY_SET needed
  DIRECTORIES ${torch_libraries}
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(anl|c|dl|m|pthread|resolv|rt|util|cuda|nvidia-ml)\\.so"
  LIBRARY DESTINATION ${libraries})

# Those that MKL, cuDNN and NVRTC open by name.
set(opened libmkl_avx* libmkl_def* libmkl_mc3* libmkl_vml_* libcudnn*.so.9 libnvrtc*.so.*
           libcaffe2_nvrtc.so libtorch_cuda_linalg.so)
list(TRANSFORM opened PREPEND ${torch_libraries}/)
file(GLOB opened ${opened})
foreach(library IN LISTS opened)
  cmake_path(GET library FILENAME name)
  file(REAL_PATH ${library} library)
  install(FILES ${library} DESTINATION ${libraries} RENAME ${name})
endforeach()

install(DIRECTORY configs deploy docs proto DESTINATION share/dreamweir PATTERN CMakeLists.txt EXCLUDE)
install(DIRECTORY tools/python DESTINATION share/dreamweir/tools PATTERN __pycache__ EXCLUDE)
install(FILES README.md DESTINATION share/dreamweir)

set(CPACK_GENERATOR TZST)
set(CPACK_THREADS 0)
set(CPACK_PACKAGE_FILE_NAME dreamweir-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR})
include(CPack)
