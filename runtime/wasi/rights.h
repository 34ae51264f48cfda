/* Which rights apply to which descriptors. */
#ifndef INGOT_RUNTIME_WASI_RIGHTS_H_
#define INGOT_RUNTIME_WASI_RIGHTS_H_

#include "runtime/wasi/descriptors.h"

/* The rights that make sense for the descriptor's type. */
WasiRights ingot_applicable_rights(const Descriptor* descriptor);

/* Where POSIX has an error for the case, such as reading a folder or seeking in a pipe, a missing
   right gives that error. Otherwise it gives `notcapable`. */
WasiError ingot_check_rights(const Descriptor* descriptor, WasiRights needed);

#endif /* INGOT_RUNTIME_WASI_RIGHTS_H_ */
