// Takes the place of ggml-sycl's sources. It computes with its own kernel, with oneMKL and with
// oneDNN, prints the results, and offers ggml no device.

#include <cstdio>
#include <dnnl_sycl.hpp>
#include <oneapi/mkl/blas.hpp>
#include <sycl/sycl.hpp>

extern "C" void * ggml_backend_init() {
    try {
        sycl::queue queue{sycl::property::queue::in_order()};
        float * x = sycl::malloc_shared<float>(5, queue);
        queue.parallel_for(4, [=](sycl::id<1> i) { x[i] = i + 1; });
        oneapi::mkl::blas::column_major::gemm(queue, oneapi::mkl::transpose::N, oneapi::mkl::transpose::N,
                                              1, 1, 4, 1.0f, x, 1, x, 4, 0.0f, x + 4, 1);
        queue.wait_and_throw();
        dnnl::sycl_interop::make_engine(queue.get_device(), queue.get_context());
        fprintf(stderr, "toy: the sum of squares is %g\n", x[4]);
    } catch (const sycl::exception & error) {
        fprintf(stderr, "toy: caught %s\n", error.what());
    }
    return nullptr;
}
