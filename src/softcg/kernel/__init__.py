"""What hot loops are made of: the compiler, its cache, the thread pool and SIMD lanes."""
