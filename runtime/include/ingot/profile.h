/* The source stack of a program that was compiled with `--profile call-stack`. In any other program
   it is empty. */
#ifndef INGOT_PROFILE_H_
#define INGOT_PROFILE_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The strings last as long as the program. */
typedef struct IngotSourceFunction {
  const char* name;
  const char* file;
  uint32_t line;
} IngotSourceFunction;

/* Stores up to `capacity` functions, the innermost first, and gives the whole depth. */
size_t ingot_source_stack(IngotSourceFunction* functions, size_t capacity);

/* Prints the stack on standard error, the innermost function first. */
void ingot_print_source_stack(void);

#ifdef __cplusplus
}
#endif

#endif /* INGOT_PROFILE_H_ */
