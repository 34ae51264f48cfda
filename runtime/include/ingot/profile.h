/* The source stack of a program that was compiled with `--profile call-stack`. In any other program
   it is empty. */
#ifndef INGOT_PROFILE_H_
#define INGOT_PROFILE_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The strings last as long as the program. `line` is where the function is: that of its call or
   raise, if the front end gave one in the same file, and otherwise its first. */
typedef struct IngotSourceFunction {
  const char* name;
  const char* file;
  uint32_t line;
} IngotSourceFunction;

/* Stores up to `capacity` functions, the innermost first, and gives the whole depth. */
size_t ingot_source_stack(IngotSourceFunction* functions, size_t capacity);

/* Prints the stack on standard error, the innermost function first. */
void ingot_print_source_stack(void);

/* A stack as a number, which is got in constant time and lasts as long as the program. So an
   exception can carry one. 0 is the empty stack. */
typedef uint32_t IngotSourceStack;

IngotSourceStack ingot_current_source_stack(void);
/* Where the latest exception was raised. */
IngotSourceStack ingot_raised_source_stack(void);
/* The innermost function, or null for the empty stack; and the stack without it. */
const IngotSourceFunction* ingot_source_stack_top(IngotSourceStack stack);
IngotSourceStack ingot_source_stack_below(IngotSourceStack stack);

#ifdef __cplusplus
}
#endif

#endif /* INGOT_PROFILE_H_ */
