//! A work-stealing thread pool.
