/* The variables that modules have been granted. */
#ifndef INGOT_RUNTIME_WASI_ENVIRONMENT_H_
#define INGOT_RUNTIME_WASI_ENVIRONMENT_H_

/* Takes back every grant of a variable. */
void ingot_forget_guest_variables(void);

#endif /* INGOT_RUNTIME_WASI_ENVIRONMENT_H_ */
