/* WASI's error numbers, and how the host's become them. */
#ifndef INGOT_RUNTIME_WASI_ERRORS_H_
#define INGOT_RUNTIME_WASI_ERRORS_H_

#include <errno.h>
#include <stdint.h>
#include <unistd.h>

/* The errors that WASI shares with POSIX, in the order of their numbers, which start at 1. */
// clang-format off
#define WASI_POSIX_ERRORS(X) \
  X(E2BIG) X(EACCES) X(EADDRINUSE) X(EADDRNOTAVAIL) X(EAFNOSUPPORT) X(EAGAIN) X(EALREADY) \
  X(EBADF) X(EBADMSG) X(EBUSY) X(ECANCELED) X(ECHILD) X(ECONNABORTED) X(ECONNREFUSED) \
  X(ECONNRESET) X(EDEADLK) X(EDESTADDRREQ) X(EDOM) X(EDQUOT) X(EEXIST) X(EFAULT) X(EFBIG) \
  X(EHOSTUNREACH) X(EIDRM) X(EILSEQ) X(EINPROGRESS) X(EINTR) X(EINVAL) X(EIO) X(EISCONN) \
  X(EISDIR) X(ELOOP) X(EMFILE) X(EMLINK) X(EMSGSIZE) X(EMULTIHOP) X(ENAMETOOLONG) X(ENETDOWN) \
  X(ENETRESET) X(ENETUNREACH) X(ENFILE) X(ENOBUFS) X(ENODEV) X(ENOENT) X(ENOEXEC) X(ENOLCK) \
  X(ENOLINK) X(ENOMEM) X(ENOMSG) X(ENOPROTOOPT) X(ENOSPC) X(ENOSYS) X(ENOTCONN) X(ENOTDIR) \
  X(ENOTEMPTY) X(ENOTRECOVERABLE) X(ENOTSOCK) X(ENOTSUP) X(ENOTTY) X(ENXIO) X(EOVERFLOW) \
  X(EOWNERDEAD) X(EPERM) X(EPIPE) X(EPROTO) X(EPROTONOSUPPORT) X(EPROTOTYPE) X(ERANGE) X(EROFS) \
  X(ESPIPE) X(ESRCH) X(ESTALE) X(ETIMEDOUT) X(ETXTBSY) X(EXDEV)
// clang-format on

#define WASI_DECLARE_ERROR(name) WASI_##name,
enum { WASI_OK, WASI_POSIX_ERRORS(WASI_DECLARE_ERROR) WASI_ENOTCAPABLE };
#undef WASI_DECLARE_ERROR

typedef uint32_t WasiError;

/* Returns from the calling function if the step fails. */
#define TRY(step)                                 \
  do {                                            \
    const WasiError step_error = (step);          \
    if (step_error != WASI_OK) return step_error; \
  } while (0)

/* 0 becomes WASI_OK, and an error that WASI lacks becomes WASI_EIO. */
WasiError ingot_translate_errno(int host_error);

static inline WasiError last_error(void) { return ingot_translate_errno(errno); }

/* The outcome of a system call that gives a negative result when it fails. */
static inline WasiError outcome_of(int64_t result) { return result < 0 ? last_error() : WASI_OK; }

/* The same for a call that gives nothing else, which is repeated if a signal interrupts it. */
#define RETRIED(call) outcome_of(TEMP_FAILURE_RETRY(call))

#endif /* INGOT_RUNTIME_WASI_ERRORS_H_ */
