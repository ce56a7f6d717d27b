# Makes Intel's wheels of oneDNN and oneMKL answer find_package(). The first has no CMake package,
# and that of the second writes its own folder into the run path.
#
#   ONEDNN_WHEELS, ONEMKL_WHEELS   the folders in which they are unpacked

add_library(DNNL::dnnl INTERFACE IMPORTED)
target_include_directories(DNNL::dnnl INTERFACE "${ONEDNN_WHEELS}/include")
target_link_libraries(DNNL::dnnl INTERFACE "${ONEDNN_WHEELS}/lib/libdnnl.so.3")
set(DNNL_GPU_VENDOR INTEL)

add_library(MKL::MKL_SYCL::BLAS INTERFACE IMPORTED)
target_include_directories(MKL::MKL_SYCL::BLAS INTERFACE "${ONEMKL_WHEELS}/include")
target_compile_definitions(MKL::MKL_SYCL::BLAS INTERFACE MKL_ILP64)
target_link_options(MKL::MKL_SYCL::BLAS INTERFACE -fsycl-device-code-split=per_kernel)
# The module calls only the first. The others are named for a program that opens it by itself.
target_link_libraries(MKL::MKL_SYCL::BLAS INTERFACE -Wl,--push-state,--no-as-needed)
foreach(name sycl_blas.so.5 intel_ilp64.so.2 sequential.so.2 core.so.2)
  target_link_libraries(MKL::MKL_SYCL::BLAS INTERFACE "${ONEMKL_WHEELS}/lib/libmkl_${name}")
endforeach()
target_link_libraries(MKL::MKL_SYCL::BLAS INTERFACE -Wl,--pop-state)

foreach(package dnnl mkl)
  file(TOUCH "${CMAKE_FIND_PACKAGE_REDIRECTS_DIR}/${package}-config.cmake")
endforeach()
