// How the threads of a pool wait, and how many of them compute.
//
// A waiting thread first spins, then offers its CPU to others, and then sleeps. So it costs little to
// wait for a thread that is running, and a thread that has no CPU gets one.
//
// ggml-cpu.c includes this after its definitions of atomics, mutexes and condition variables.

#pragma once

static inline void ggml_thread_cpu_relax(void);

enum {
    POOL_SPINS = 32,
    POOL_YIELD_US = 200,
    // A thread that never yields keeps the CPU for a whole time slice, while one that wakes up gets it
    // back at once. After several such losses in a row, the pool does without yielding for a while.
    POOL_SLOW_US = 1000,
    POOL_SLOW_COUNT = 4,
    POOL_SLOW_GAP_MS = 3,
    POOL_SPIN_US = 10,
    POOL_BACKOFF_MS = 100,
    // Polling levels 0 to 100 are up to 2 ms.
    POOL_US_PER_LEVEL = 20,
};

// Called from ggml/src/ggml-cpu/ggml-cpu.c
struct hook_sharing {
    atomic_int n_sleeping;    // at a barrier
    atomic_int t_slow_yield;  // when a yield last lost the CPU for long, in ms
    atomic_int n_slow_yields; // how many such followed each other closely
    int n_started;            // threads that the system granted
    int n_usable;             // those that can run at the same time
    ggml_mutex_t mutex;
    ggml_cond_t barrier_passed;
};

// The workers inherit this thread's CPUs, unless they are placed. More of them would only take turns.
// Called from ggml/src/ggml-cpu/ggml-cpu.c
static inline void hook_sharing_init(struct hook_sharing * pool, int n_threads, bool is_placed) {
    pool->n_sleeping = 0;
    pool->t_slow_yield = 0;
    pool->n_slow_yields = 0;
    pool->n_started = n_threads;
    pool->n_usable = n_threads;
    ggml_mutex_init(&pool->mutex);
    ggml_cond_init(&pool->barrier_passed);
#if defined(__linux__)
    cpu_set_t cpus;
    if (!is_placed && !ggml_is_numa() && sched_getaffinity(0, sizeof(cpus), &cpus) == 0) {
        pool->n_usable = MIN(n_threads, CPU_COUNT(&cpus));
    }
#else
    GGML_UNUSED(is_placed);
#endif
}

// Called from ggml/src/ggml-cpu/ggml-cpu.c
static inline void hook_sharing_free(struct hook_sharing * pool) {
    GGML_UNUSED(pool);
    ggml_mutex_destroy(&pool->mutex);
    ggml_cond_destroy(&pool->barrier_passed);
}

// Whether `error`, from starting thread `index`, is one. The pool then makes do with those before it.
// Called from ggml/src/ggml-cpu/ggml-cpu.c
static inline bool hook_thread_was_refused(struct hook_sharing * pool, int index, int error) {
    static atomic_flag has_warned = ATOMIC_FLAG_INIT;
    if (error == 0) {
        return false;
    }
    if (!atomic_flag_test_and_set(&has_warned)) {
        GGML_LOG_WARN("the system refused a thread (%s): computing with %d of %d\n", strerror(error), index,
                      pool->n_started);
    }
    pool->n_started = index;
    pool->n_usable = MIN(pool->n_usable, index);
    return true;
}

// One step of waiting. Returns false when it is time to sleep.
static inline bool wait_one_step(struct hook_sharing * pool, uint64_t step, int64_t * t_start, int64_t limit_us) {
    if (step < POOL_SPINS) {
        ggml_thread_cpu_relax();
        return true;
    }
    const int64_t now = ggml_time_us();
    if (step == POOL_SPINS) {
        *t_start = now;
    }
    const uint32_t since_slow =
        (uint32_t) (now / 1000) - (uint32_t) atomic_load_explicit(&pool->t_slow_yield, memory_order_relaxed);
    const int n_slow = atomic_load_explicit(&pool->n_slow_yields, memory_order_relaxed);
    if (n_slow >= POOL_SLOW_COUNT && since_slow < POOL_BACKOFF_MS) {
        ggml_thread_cpu_relax();
        return now - *t_start < POOL_SPIN_US;
    }
    sched_yield();
    const int64_t after = ggml_time_us();
    if (after - now > POOL_SLOW_US) {
        atomic_store_explicit(&pool->n_slow_yields, since_slow <= POOL_SLOW_GAP_MS ? n_slow + 1 : 1,
                              memory_order_relaxed);
        atomic_store_explicit(&pool->t_slow_yield, (int) (after / 1000), memory_order_relaxed);
    }
    return after - *t_start < limit_us;
}

// One step of waiting for the next graph. Returns false when it is time to sleep.
// Called from ggml/src/ggml-cpu/ggml-cpu.c
static inline bool hook_keeps_polling(struct hook_sharing * pool, uint64_t step, int64_t * t_start, uint32_t level) {
    return wait_one_step(pool, step, t_start, POOL_US_PER_LEVEL * (int64_t) level);
}

// Returns once `passed` is no longer `before`.
// Called from ggml/src/ggml-cpu/ggml-cpu.c
static inline void hook_wait_at_barrier(struct hook_sharing * pool, atomic_int * passed, int before) {
    int64_t t_start = 0;
    for (uint64_t step = 0; atomic_load_explicit(passed, memory_order_relaxed) == before; step++) {
        if (!wait_one_step(pool, step, &t_start, POOL_YIELD_US)) {
            ggml_mutex_lock_shared(&pool->mutex);
            atomic_fetch_add(&pool->n_sleeping, 1);
            while (atomic_load(passed) == before) {
                ggml_cond_wait(&pool->barrier_passed, &pool->mutex);
            }
            atomic_fetch_add(&pool->n_sleeping, -1);
            ggml_mutex_unlock_shared(&pool->mutex);
        }
    }
}

// Called from ggml/src/ggml-cpu/ggml-cpu.c
static inline void hook_wake_at_barrier(struct hook_sharing * pool) {
    if (atomic_load(&pool->n_sleeping) > 0) {
        // With the mutex, no thread is between its last look and its sleep.
        ggml_mutex_lock(&pool->mutex);
        ggml_mutex_unlock(&pool->mutex);
        ggml_cond_broadcast(&pool->barrier_passed);
    }
}
