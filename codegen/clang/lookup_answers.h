// The answers to a Lookup of launcher.proto, which the front end and the launcher must spell alike.
// That of KIND_CONTENT is the file's SHA-256.
#pragma once

namespace ingot {

inline constexpr char kMissingAnswer[] = "missing";
inline constexpr char kFolderAnswer[] = "folder";
inline constexpr char kFileAnswer[] = "file";

}  // namespace ingot
