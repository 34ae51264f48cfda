/* The translation of the host's error numbers. */
#include "runtime/wasi/errors.h"

WasiError ingot_translate_errno(int host_error) {
  switch (host_error) {
    case 0:
      return WASI_OK;
#define TRANSLATE(name) \
  case name:            \
    return WASI_##name;
      WASI_POSIX_ERRORS(TRANSLATE)
#undef TRANSLATE
    default:
      return WASI_EIO;
  }
}
