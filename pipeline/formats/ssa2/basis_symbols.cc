// The C functions and variables of MLton's Basis Library that runtime/sml defines.
#include <algorithm>
#include <vector>

#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "pipeline/formats/ssa2/declarations.h"

namespace ingot::ssa2 {
namespace {

struct Group {
  absl::string_view prefix;
  absl::string_view members;
};

constexpr Group kGroups[] = {
    {"CommandLine", "argc argv commandName"},
    {"Date", "gmTime localOffset localTime mkTime strfTime"},
    {"Date_Tm",
     "getHour getIsDst getMDay getMin getMon getSec getWDay getYDay getYear setHour setIsDst "
     "setMDay setMin setMon setSec setWDay setYDay setYear"},
    {"GC",
     "callStack frameIndexSourceSeq numStackFrames sourceName "
     "finishSignalHandler getAmOriginal getCallFromCOpArgsResPtr "
     "getCumulativeStatisticsBytesAllocated getCumulativeStatisticsMaxBytesLive "
     "getCumulativeStatisticsNumCopyingGCs getCumulativeStatisticsNumMarkCompactGCs "
     "getCumulativeStatisticsNumMinorGCs getCurrentThread getLastMajorStatisticsBytesLive "
     "getProfileCurrent profileDone profileFree profileWrite setProfileCurrent "
     "getSavedThread pack setAmOriginal setCallFromCHandlerThread setControlsMessages "
     "setControlsRusageMeasureGC setControlsSummary setHashConsDuringGC setSavedThread "
     "setSignalHandlerThread sizeAll startSignalHandler unpack"},
    {"IEEEReal", "getRoundingMode setRoundingMode"},
    {"MLton", "bug"},
    {"MLton_Itimer", "set"},
    {"MLton_Rlimit", "get getHard getSoft set"},
    {"MLton_Rusage",
     "children_stime_sec children_stime_usec children_utime_sec children_utime_usec "
     "gc_stime_sec gc_stime_usec gc_utime_sec gc_utime_usec getrusage self_stime_sec "
     "self_stime_usec self_utime_sec self_utime_usec"},
    {"MLton_Syslog", "closelog openlog syslog"},
    {"Net", "htonl htons ntohl ntohs"},
    {"NetHostDB",
     "getByAddress getByName getEntryAddrType getEntryAddrsN getEntryAddrsNum getEntryAliasesN "
     "getEntryAliasesNum getEntryLength getEntryName getHostName"},
    {"NetProtDB",
     "getByName getByNumber getEntryAliasesN getEntryAliasesNum getEntryName getEntryProto"},
    {"NetServDB",
     "getByName getByNameNull getByPort getByPortNull getEntryAliasesN getEntryAliasesNum "
     "getEntryName getEntryPort getEntryProto"},
    {"OS_IO", "poll"},
    {"Posix_Error", "clearErrno getErrno strError"},
    {"Posix_FileSys",
     "access chdir chmod chown fchdir fchmod fchown fpathconf ftruncate getcwd link mkdir "
     "mkfifo open2 open3 pathconf readlink rename rmdir symlink truncate umask unlink"},
    {"Posix_FileSys_Dirstream", "closeDir openDir readDir rewindDir"},
    {"Posix_FileSys_ST", "isBlk isChr isDir isFIFO isLink isReg isSock"},
    {"Posix_FileSys_Stat",
     "fstat getATime getCTime getDev getGId getINo getMTime getMode getNLink getRDev getSize "
     "getUId lstat stat"},
    {"Posix_FileSys_Utimbuf", "setAcTime setModTime utime"},
    {"Posix_IO",
     "close dup dup2 fcntl2 fcntl3 fsync lseek pipe readChar8 readWord8 setbin settext "
     "writeChar8Arr writeChar8Vec writeWord8Arr writeWord8Vec"},
    {"Posix_IO_FLock",
     "fcntl getLen getPId getStart getType getWhence setLen setPId setStart setType setWhence"},
    {"Posix_ProcEnv",
     "ctermid environ getegid getenv geteuid getgid getgroups getgroupsN getlogin getpgrp "
     "getpid getppid getuid isatty setenv setgid setgroups setpgid setsid setuid sysconf times "
     "ttyname uname"},
    {"Posix_ProcEnv_Times", "getCSTime getCUTime getSTime getUTime"},
    {"Posix_ProcEnv_Uname", "getMachine getNodeName getRelease getSysName getVersion"},
    {"Posix_Process",
     "alarm exece execp exit exitStatus fork ifExited ifSignaled ifStopped kill nanosleep "
     "pause sleep stopSig system termSig waitpid"},
    {"Posix_Signal",
     "default handleGC handlee ignore isDefault isIgnore isPending isPendingGC resetPending "
     "sigaddset sigdelset sigemptyset sigfillset sigismember sigprocmask sigsuspend"},
    {"Posix_SysDB", "getgrgid getgrnam getpwnam getpwuid"},
    {"Posix_SysDB_Group", "getGId getMem getName"},
    {"Posix_SysDB_Passwd", "getDir getGId getName getShell getUId"},
    {"Posix_TTY_TC", "drain flow flush getattr getpgrp sendbreak setattr setpgrp"},
    {"Posix_TTY_Termios",
     "cfGetISpeed cfGetOSpeed cfSetISpeed cfSetOSpeed getCC getCFlag getIFlag getLFlag "
     "getOFlag setCC setCFlag setIFlag setLFlag setOFlag"},
    {"Real32", "frexp gdtoa modf strtor"},
    {"Real64", "frexp gdtoa modf strtor"},
    {"Socket",
     "accept bind close connect familyOfAddr getTimeout_sec getTimeout_usec listen recv "
     "recvFrom select sendArr sendArrTo sendVec sendVecTo setTimeout setTimeoutNull shutdown"},
    {"Socket_Ctl",
     "getATMARK getNREAD getPeerName getSockName getSockOptC_Int getSockOptC_Linger "
     "setSockOptC_Int setSockOptC_Linger"},
    {"Socket_GenericSock", "socket socketPair"},
    {"Socket_INetSock", "fromAddr getInAddr getPort toAddr"},
    {"Socket_UnixSock", "fromAddr pathLen toAddr"},
    {"Stdio", "print printStderr printStdout"},
    {"Time", "getTimeOfDay"},
};

// Those of other systems, and of features that Ingot lacks.
constexpr Group kMissingGroups[] = {
    {"Cygwin", "toFullWindowsPath"},
    {"GC", "getSaveWorldStatus profileMalloc saveWorld"},
    {"MLton_Platform", "CygwinUseMmap"},
    {"MLton_Process", "spawne spawnp"},
    {"MinGW", "clearNonBlock getTempPath setNonBlock"},
    {"Windows_Process", "create createNull getexitcode terminate"},
};

bool IsIn(absl::Span<const Group> groups, absl::string_view name) {
  return std::ranges::any_of(groups, [&](const Group& group) {
    absl::string_view member = name;
    if (!absl::ConsumePrefix(&member, group.prefix) || !absl::ConsumePrefix(&member, "_"))
      return false;
    const std::vector<absl::string_view> members = absl::StrSplit(group.members, ' ');
    return std::ranges::count(members, member) > 0;
  });
}

}  // namespace

bool IsBasisSymbol(absl::string_view name) { return IsIn(kGroups, name); }
bool IsMissingBasisSymbol(absl::string_view name) { return IsIn(kMissingGroups, name); }

}  // namespace ingot::ssa2
