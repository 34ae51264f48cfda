/* The file that a profiled program writes when it ends. */
#ifndef INGOT_RUNTIME_PROFILE_OUTPUT_H_
#define INGOT_RUNTIME_PROFILE_OUTPUT_H_

#include <stdio.h>

/* Has `write` called at this process's exit. A program writes one kind of profile. */
void ingot_write_profile_at_exit(void (*write)(FILE* file));

#endif /* INGOT_RUNTIME_PROFILE_OUTPUT_H_ */
