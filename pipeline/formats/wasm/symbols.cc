#include "pipeline/formats/wasm/symbols.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"

namespace ingot::formats::wasm {
namespace {

struct WasiFunction {
  absl::string_view name, signature;
};

// clang-format off
constexpr WasiFunction kWasiFunctions[] = {
    {"args_get", "ii:i"}, {"args_sizes_get", "ii:i"},
    {"environ_get", "ii:i"}, {"environ_sizes_get", "ii:i"},
    {"clock_res_get", "ii:i"}, {"clock_time_get", "ili:i"},
    {"fd_advise", "illi:i"}, {"fd_allocate", "ill:i"}, {"fd_close", "i:i"}, {"fd_datasync", "i:i"},
    {"fd_fdstat_get", "ii:i"}, {"fd_fdstat_set_flags", "ii:i"}, {"fd_fdstat_set_rights", "ill:i"},
    {"fd_filestat_get", "ii:i"}, {"fd_filestat_set_size", "il:i"},
    {"fd_filestat_set_times", "illi:i"}, {"fd_pread", "iiili:i"}, {"fd_prestat_get", "ii:i"},
    {"fd_prestat_dir_name", "iii:i"}, {"fd_pwrite", "iiili:i"}, {"fd_read", "iiii:i"},
    {"fd_readdir", "iiili:i"}, {"fd_renumber", "ii:i"}, {"fd_seek", "ilii:i"}, {"fd_sync", "i:i"},
    {"fd_tell", "ii:i"}, {"fd_write", "iiii:i"},
    {"path_create_directory", "iii:i"}, {"path_filestat_get", "iiiii:i"},
    {"path_filestat_set_times", "iiiilli:i"}, {"path_link", "iiiiiii:i"},
    {"path_open", "iiiiillii:i"}, {"path_readlink", "iiiiii:i"}, {"path_remove_directory", "iii:i"},
    {"path_rename", "iiiiii:i"}, {"path_symlink", "iiiii:i"}, {"path_unlink_file", "iii:i"},
    {"poll_oneoff", "iiii:i"}, {"proc_exit", "i:"}, {"proc_raise", "i:i"}, {"sched_yield", ":i"},
    {"random_get", "ii:i"},
    {"sock_accept", "iii:i"}, {"sock_recv", "iiiiii:i"}, {"sock_send", "iiiii:i"},
    {"sock_shutdown", "ii:i"},
};
// clang-format on

char LetterOf(ValueType type) {
  return type.is_reference() ? 'r' : "vdfli"[type.code - INGOT_WASM_V128];
}

bool IsVector(ValueType type) { return type.code == INGOT_WASM_V128; }

bool CanComeFromC(const Syntax& syntax, const Link& import) {
  if (import.kind == INGOT_WASM_GLOBAL) {
    const Global& global = syntax.globals[import.index];
    return !global.is_mutable && !global.type.is_reference() && !IsVector(global.type);
  }
  if (import.kind != INGOT_WASM_FUNCTION) return import.kind == INGOT_WASM_MEMORY;
  const DefinedType& type = syntax.TypeOfFunction(import.index);
  return type.results.size() <= 1 && std::ranges::none_of(type.params, IsVector) &&
         std::ranges::none_of(type.results, IsVector);
}

bool AreAlike(const Syntax& syntax, const Link& one, const Link& other) {
  return &one == &other || (one.module == other.module && one.name == other.name &&
                            SignatureOf(syntax, one) == SignatureOf(syntax, other));
}

}  // namespace

std::string Mangle(absl::string_view name) {
  std::string mangled;
  for (const char byte : name) {
    if (absl::ascii_isalnum(byte)) {
      mangled += byte;
    } else if (byte == '_' || byte == '-' || byte == '.') {
      mangled += '_';
    } else {
      absl::StrAppend(&mangled, "_", absl::Hex(static_cast<uint8_t>(byte), absl::kZeroPad2));
    }
  }
  return mangled;
}

std::string LibrarySymbol(absl::string_view name) { return "ingot_module_" + Mangle(name); }

std::string ModuleSymbol(absl::string_view library_name) {
  return library_name.empty() ? "ingot_wasm_program" : LibrarySymbol(library_name);
}

void NameHostSymbols(Syntax& syntax) {
  absl::flat_hash_map<std::string, const Link*> owners;
  for (size_t index = 0; index < syntax.imports.size(); ++index) {
    Link& import = syntax.imports[index];
    if (IsWasi(import) || !CanComeFromC(syntax, import)) continue;
    std::string& symbol = import.host_symbol;
    symbol = absl::StrCat("wasm_", Mangle(import.module), "_", Mangle(import.name));
    while (!AreAlike(syntax, *owners.try_emplace(symbol, &import).first->second, import)) {
      absl::StrAppend(&symbol, "_", index);
    }
  }
}

bool IsWasi(const Link& import) { return import.module == "wasi_snapshot_preview1"; }

std::string WasiSymbol(const Syntax& syntax, const Link& import) {
  const auto* found = std::ranges::find(kWasiFunctions, import.name, &WasiFunction::name);
  if (found == std::end(kWasiFunctions)) {
    FailAt(import.offset, "unknown import: WASI preview 1 has no \"",
           absl::CHexEscape(import.name.substr(0, 100)), "\"");
  }
  if (SignatureOf(syntax, import) != found->signature) {
    FailAt(import.offset, "incompatible import type of WASI's ", import.name);
  }
  return absl::StrCat("ingot_wasi_", import.name);
}

std::string SignatureOf(const Syntax& syntax, const Link& link) {
  if (link.kind == INGOT_WASM_MEMORY) return "m";
  if (link.kind == INGOT_WASM_GLOBAL) return {'=', LetterOf(syntax.globals[link.index].type)};
  if (link.kind != INGOT_WASM_FUNCTION) return "t";
  std::string signature;
  const DefinedType& type = syntax.TypeOfFunction(link.index);
  for (const ValueType param : type.params) signature += LetterOf(param);
  signature += ':';
  for (const ValueType result : type.results) signature += LetterOf(result);
  return signature;
}

}  // namespace ingot::formats::wasm
