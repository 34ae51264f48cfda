/* Posix.FileSys. */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utime.h>

#include "runtime/sml/sml.h"

DIR* Posix_FileSys_Dirstream_openDir(const char* path) { return opendir(path); }
int32_t Posix_FileSys_Dirstream_closeDir(DIR* stream) { return closedir(stream); }
void Posix_FileSys_Dirstream_rewindDir(DIR* stream) { rewinddir(stream); }
const char* Posix_FileSys_Dirstream_readDir(DIR* stream) {
  const struct dirent* entry = readdir(stream);
  return entry != NULL ? entry->d_name : NULL;
}

int32_t Posix_FileSys_ST_isBlk(mode_t mode) { return S_ISBLK(mode); }
int32_t Posix_FileSys_ST_isChr(mode_t mode) { return S_ISCHR(mode); }
int32_t Posix_FileSys_ST_isDir(mode_t mode) { return S_ISDIR(mode); }
int32_t Posix_FileSys_ST_isFIFO(mode_t mode) { return S_ISFIFO(mode); }
int32_t Posix_FileSys_ST_isLink(mode_t mode) { return S_ISLNK(mode); }
int32_t Posix_FileSys_ST_isReg(mode_t mode) { return S_ISREG(mode); }
int32_t Posix_FileSys_ST_isSock(mode_t mode) { return S_ISSOCK(mode); }

static struct stat status;
int32_t Posix_FileSys_Stat_stat(const char* path) { return stat(path, &status); }
int32_t Posix_FileSys_Stat_lstat(const char* path) { return lstat(path, &status); }
int32_t Posix_FileSys_Stat_fstat(int32_t file) { return fstat(file, &status); }
GETTER(int64_t, Posix_FileSys_Stat_getATime, status.st_atime)
GETTER(int64_t, Posix_FileSys_Stat_getCTime, status.st_ctime)
GETTER(int64_t, Posix_FileSys_Stat_getMTime, status.st_mtime)
GETTER(uint64_t, Posix_FileSys_Stat_getDev, status.st_dev)
GETTER(uint64_t, Posix_FileSys_Stat_getRDev, status.st_rdev)
GETTER(uint64_t, Posix_FileSys_Stat_getINo, status.st_ino)
GETTER(uint64_t, Posix_FileSys_Stat_getNLink, status.st_nlink)
GETTER(uint32_t, Posix_FileSys_Stat_getMode, status.st_mode)
GETTER(uint32_t, Posix_FileSys_Stat_getUId, status.st_uid)
GETTER(uint32_t, Posix_FileSys_Stat_getGId, status.st_gid)
GETTER(int64_t, Posix_FileSys_Stat_getSize, status.st_size)

static struct utimbuf times;
SETTER(int64_t, Posix_FileSys_Utimbuf_setAcTime, times.actime)
SETTER(int64_t, Posix_FileSys_Utimbuf_setModTime, times.modtime)
int32_t Posix_FileSys_Utimbuf_utime(const char* path) { return utime(path, &times); }

int32_t Posix_FileSys_access(const char* path, int32_t mode) { return access(path, mode); }
int32_t Posix_FileSys_chdir(const char* path) { return chdir(path); }
int32_t Posix_FileSys_fchdir(int32_t file) { return fchdir(file); }
char* Posix_FileSys_getcwd(char* buffer, size_t size) { return getcwd(buffer, size); }
int32_t Posix_FileSys_chmod(const char* path, mode_t mode) { return chmod(path, mode); }
int32_t Posix_FileSys_fchmod(int32_t file, mode_t mode) { return fchmod(file, mode); }
int32_t Posix_FileSys_chown(const char* path, uid_t user, gid_t group) {
  return chown(path, user, group);
}
int32_t Posix_FileSys_fchown(int32_t file, uid_t user, gid_t group) {
  return fchown(file, user, group);
}
int64_t Posix_FileSys_pathconf(const char* path, int32_t name) { return pathconf(path, name); }
int64_t Posix_FileSys_fpathconf(int32_t file, int32_t name) { return fpathconf(file, name); }
int32_t Posix_FileSys_truncate(const char* path, int64_t size) { return truncate(path, size); }
int32_t Posix_FileSys_ftruncate(int32_t file, int64_t size) { return ftruncate(file, size); }
int32_t Posix_FileSys_link(const char* from, const char* to) { return link(from, to); }
int32_t Posix_FileSys_symlink(const char* from, const char* to) { return symlink(from, to); }
int32_t Posix_FileSys_rename(const char* from, const char* to) { return rename(from, to); }
int32_t Posix_FileSys_unlink(const char* path) { return unlink(path); }
int64_t Posix_FileSys_readlink(const char* path, char* buffer, size_t size) {
  return readlink(path, buffer, size);
}
int32_t Posix_FileSys_mkdir(const char* path, mode_t mode) { return mkdir(path, mode); }
int32_t Posix_FileSys_rmdir(const char* path) { return rmdir(path); }
int32_t Posix_FileSys_mkfifo(const char* path, mode_t mode) { return mkfifo(path, mode); }
int32_t Posix_FileSys_open2(const char* path, int32_t flags) { return open(path, flags, 0); }
int32_t Posix_FileSys_open3(const char* path, int32_t flags, mode_t mode) {
  return open(path, flags, mode);
}
uint32_t Posix_FileSys_umask(mode_t mask) { return umask(mask); }
