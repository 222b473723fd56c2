# `cmake --install` and `cpack` give a tree that runs anywhere on Linux with glibc 2.28: the programs
# find their libraries in lib/dreamweir.
set(programs dreamweir dreamweir-actor dreamweir-coordinator dreamweir-evaluator dreamweir-learner
             dreamweir-model dreamweir-replay)
add_custom_target(programs DEPENDS ${programs})
set(libraries lib/dreamweir)
cmake_path(GET TORCH_LIBRARY PARENT_PATH torch_libraries)
set(system "^(ld-linux.*|lib(anl|c|dl|m|pthread|resolv|rt|util|cuda|nvidia-ml))[.]so")
# By hand, since install(TARGETS) would keep the run path that the compiler adds.
list(TRANSFORM programs PREPEND ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/ OUTPUT_VARIABLE built)
install(PROGRAMS ${built} DESTINATION bin)
string(CONFIGURE [[
  if(POLICY CMP0207)
    cmake_policy(SET CMP0207 NEW)
  endif()
  file(GET_RUNTIME_DEPENDENCIES EXECUTABLES @built@ RESOLVED_DEPENDENCIES_VAR needed
       CONFLICTING_DEPENDENCIES_PREFIX twice PRE_EXCLUDE_REGEXES "@system@")
  foreach(name IN LISTS twice_FILENAMES) # By two spellings of one path.
    list(GET twice_${name} 0 path)
    list(APPEND needed ${path})
  endforeach()
  file(INSTALL ${needed} DESTINATION "${CMAKE_INSTALL_PREFIX}/@libraries@" FOLLOW_SYMLINK_CHAIN)
  foreach(program @programs@)
    file(RPATH_SET FILE "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/bin/${program}"
         NEW_RPATH "$ORIGIN/../@libraries@")
  endforeach()]] code @ONLY)
install(CODE "${code}")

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

# The programs look for the shipped configs at the same place in the build directory.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/dreamweir)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/configs ${PROJECT_BINARY_DIR}/share/dreamweir/configs SYMBOLIC)
install(DIRECTORY configs deploy docs proto DESTINATION share/dreamweir PATTERN CMakeLists.txt EXCLUDE)
install(DIRECTORY tools/python DESTINATION share/dreamweir/tools PATTERN __pycache__ EXCLUDE)
install(FILES README.md DESTINATION share/dreamweir)

set(CPACK_GENERATOR TZST)
set(CPACK_THREADS 0)
set(CPACK_PACKAGE_FILE_NAME dreamweir-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR})
include(CPack)
