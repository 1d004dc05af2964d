/* How often to repeat a random or racing case. */
#pragma once

/* ThreadSanitizer is twenty times slower, and sees a race without it having to go wrong. */
#ifdef __SANITIZE_THREAD__
#define REPEATS(count) ((count) / 4)
#else
#define REPEATS(count) (count)
#endif
