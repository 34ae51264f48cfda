/* The functions of WASI preview 1, as compiled modules call them.

   Each takes the calling module's memory and then its WebAssembly parameters, and gives a WASI
   error number. A parameter whose name ends in `_at` is an address in that memory. A range that is
   not all in the memory gives the error `fault`, before the call has any effect. */
#ifndef INGOT_RUNTIME_WASI_CALLS_H_
#define INGOT_RUNTIME_WASI_CALLS_H_

#include <stdint.h>

#include "ingot/traps.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Arguments, variables and the process. */
uint32_t ingot_wasi_args_get(IngotMemory* memory, uint32_t pointers_at, uint32_t texts_at);
uint32_t ingot_wasi_args_sizes_get(IngotMemory* memory, uint32_t count_at, uint32_t bytes_at);
uint32_t ingot_wasi_environ_get(IngotMemory* memory, uint32_t pointers_at, uint32_t texts_at);
uint32_t ingot_wasi_environ_sizes_get(IngotMemory* memory, uint32_t count_at, uint32_t bytes_at);
__attribute__((noreturn)) void ingot_wasi_proc_exit(IngotMemory* memory, uint32_t status);
uint32_t ingot_wasi_proc_raise(IngotMemory* memory, uint32_t signal);
uint32_t ingot_wasi_random_get(IngotMemory* memory, uint32_t buffer_at, uint32_t length);
uint32_t ingot_wasi_sched_yield(IngotMemory* memory);

/* Time. */
uint32_t ingot_wasi_clock_res_get(IngotMemory* memory, uint32_t clock, uint32_t resolution_at);
uint32_t ingot_wasi_clock_time_get(IngotMemory* memory, uint32_t clock, uint64_t precision,
                                   uint32_t time_at);
uint32_t ingot_wasi_poll_oneoff(IngotMemory* memory, uint32_t subscriptions_at, uint32_t events_at,
                                uint32_t count, uint32_t event_count_at);

/* Descriptors. */
uint32_t ingot_wasi_fd_advise(IngotMemory* memory, uint32_t fd, uint64_t offset, uint64_t length,
                              uint32_t advice);
uint32_t ingot_wasi_fd_allocate(IngotMemory* memory, uint32_t fd, uint64_t offset, uint64_t length);
uint32_t ingot_wasi_fd_close(IngotMemory* memory, uint32_t fd);
uint32_t ingot_wasi_fd_datasync(IngotMemory* memory, uint32_t fd);
uint32_t ingot_wasi_fd_fdstat_get(IngotMemory* memory, uint32_t fd, uint32_t status_at);
uint32_t ingot_wasi_fd_fdstat_set_flags(IngotMemory* memory, uint32_t fd, uint32_t flags);
uint32_t ingot_wasi_fd_fdstat_set_rights(IngotMemory* memory, uint32_t fd, uint64_t rights,
                                         uint64_t inheriting);
uint32_t ingot_wasi_fd_filestat_get(IngotMemory* memory, uint32_t fd, uint32_t status_at);
uint32_t ingot_wasi_fd_filestat_set_size(IngotMemory* memory, uint32_t fd, uint64_t size);
uint32_t ingot_wasi_fd_filestat_set_times(IngotMemory* memory, uint32_t fd, uint64_t accessed,
                                          uint64_t modified, uint32_t time_flags);
uint32_t ingot_wasi_fd_pread(IngotMemory* memory, uint32_t fd, uint32_t vectors_at, uint32_t count,
                             uint64_t offset, uint32_t bytes_at);
uint32_t ingot_wasi_fd_prestat_dir_name(IngotMemory* memory, uint32_t fd, uint32_t name_at,
                                        uint32_t length);
uint32_t ingot_wasi_fd_prestat_get(IngotMemory* memory, uint32_t fd, uint32_t grant_at);
uint32_t ingot_wasi_fd_pwrite(IngotMemory* memory, uint32_t fd, uint32_t vectors_at, uint32_t count,
                              uint64_t offset, uint32_t bytes_at);
uint32_t ingot_wasi_fd_read(IngotMemory* memory, uint32_t fd, uint32_t vectors_at, uint32_t count,
                            uint32_t bytes_at);
uint32_t ingot_wasi_fd_readdir(IngotMemory* memory, uint32_t fd, uint32_t buffer_at,
                               uint32_t length, uint64_t cookie, uint32_t bytes_at);
uint32_t ingot_wasi_fd_renumber(IngotMemory* memory, uint32_t fd, uint32_t to);
uint32_t ingot_wasi_fd_seek(IngotMemory* memory, uint32_t fd, uint64_t offset, uint32_t whence,
                            uint32_t position_at);
uint32_t ingot_wasi_fd_sync(IngotMemory* memory, uint32_t fd);
uint32_t ingot_wasi_fd_tell(IngotMemory* memory, uint32_t fd, uint32_t position_at);
uint32_t ingot_wasi_fd_write(IngotMemory* memory, uint32_t fd, uint32_t vectors_at, uint32_t count,
                             uint32_t bytes_at);

/* Paths, each relative to a folder's descriptor. */
uint32_t ingot_wasi_path_create_directory(IngotMemory* memory, uint32_t fd, uint32_t path_at,
                                          uint32_t path_length);
uint32_t ingot_wasi_path_filestat_get(IngotMemory* memory, uint32_t fd, uint32_t lookup_flags,
                                      uint32_t path_at, uint32_t path_length, uint32_t status_at);
uint32_t ingot_wasi_path_filestat_set_times(IngotMemory* memory, uint32_t fd, uint32_t lookup_flags,
                                            uint32_t path_at, uint32_t path_length,
                                            uint64_t accessed, uint64_t modified,
                                            uint32_t time_flags);
uint32_t ingot_wasi_path_link(IngotMemory* memory, uint32_t old_fd, uint32_t lookup_flags,
                              uint32_t old_at, uint32_t old_length, uint32_t new_fd,
                              uint32_t new_at, uint32_t new_length);
uint32_t ingot_wasi_path_open(IngotMemory* memory, uint32_t fd, uint32_t lookup_flags,
                              uint32_t path_at, uint32_t path_length, uint32_t open_flags,
                              uint64_t rights, uint64_t inheriting, uint32_t flags,
                              uint32_t opened_at);
uint32_t ingot_wasi_path_readlink(IngotMemory* memory, uint32_t fd, uint32_t path_at,
                                  uint32_t path_length, uint32_t buffer_at, uint32_t length,
                                  uint32_t bytes_at);
uint32_t ingot_wasi_path_remove_directory(IngotMemory* memory, uint32_t fd, uint32_t path_at,
                                          uint32_t path_length);
uint32_t ingot_wasi_path_rename(IngotMemory* memory, uint32_t old_fd, uint32_t old_at,
                                uint32_t old_length, uint32_t new_fd, uint32_t new_at,
                                uint32_t new_length);
uint32_t ingot_wasi_path_symlink(IngotMemory* memory, uint32_t target_at, uint32_t target_length,
                                 uint32_t fd, uint32_t path_at, uint32_t path_length);
uint32_t ingot_wasi_path_unlink_file(IngotMemory* memory, uint32_t fd, uint32_t path_at,
                                     uint32_t path_length);

/* Sockets. */
uint32_t ingot_wasi_sock_accept(IngotMemory* memory, uint32_t fd, uint32_t flags,
                                uint32_t accepted_at);
uint32_t ingot_wasi_sock_recv(IngotMemory* memory, uint32_t fd, uint32_t vectors_at, uint32_t count,
                              uint32_t flags, uint32_t bytes_at, uint32_t result_flags_at);
uint32_t ingot_wasi_sock_send(IngotMemory* memory, uint32_t fd, uint32_t vectors_at, uint32_t count,
                              uint32_t flags, uint32_t bytes_at);
uint32_t ingot_wasi_sock_shutdown(IngotMemory* memory, uint32_t fd, uint32_t directions);

#ifdef __cplusplus
}
#endif

#endif /* INGOT_RUNTIME_WASI_CALLS_H_ */
