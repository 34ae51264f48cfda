/* What a WebAssembly module may see of the system through WASI. At first that is the arguments, the
   three standard streams, the clocks and random bytes. Grant more before any module runs. */
#ifndef INGOT_WASI_H_
#define INGOT_WASI_H_

#ifdef __cplusplus
extern "C" {
#endif

/* `grant` is "HOST" or "HOST::GUEST": a folder, and the name under which modules see it. It gives
   0, or the value of `errno` that tells why the folder cannot be opened. */
int ingot_wasi_grant_folder(const char* grant);

/* `grant` is "NAME=VALUE", or "NAME" for this process's own variable if it has one. */
void ingot_wasi_grant_variable(const char* grant);

#ifdef __cplusplus
}
#endif

#endif /* INGOT_WASI_H_ */
