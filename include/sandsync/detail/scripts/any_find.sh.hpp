// Generated from any_find.sh by scripts/embed-shell. Do not edit.
// clang-format off
#pragma once
#include "sandsync/detail/scripts/script.hpp"
#include "sandsync/detail/scripts/userland.sh.hpp"
namespace sandsync::detail::sh::any_find {
inline constexpr ShellFunction define_printer{"define_printer", "define_printer() {\nchoose_stat\nif [ \"$stat_flag\" = -c ]; then\nmode=%A fields='%A %s %Y %i %y %z' name_field=%n\nelse\nmode=%Sp fields='%Sp %z %Fm %i %Fc' name_field=%N\nfi\nhas_newline='*\n*'\nprinter='odd=$1 flag=$2 mode=$3; shift 3; for path; do\nif [ -d \"$path\" ] && [ ! -L \"$path\" ]; then kind=d format=$mode; else kind=f format=$0; fi\nif [ \"$0\" = x ]; then record=x$kind; else record=$(stat \"$flag\" \"$format\" \"$path\") || continue; fi\ncase $path in $odd) printf \"%s %s//\" \"$record\" \"$path\" >&4 ;; *) printf \"%s %s\\n\" \"$record\" \"$path\" ;; esac\ndone; :'\n}\n", {&userland::choose_stat}};
inline constexpr ShellFunction end_with_nul{"end_with_nul", "end_with_nul() {\nif command -v tr >/dev/null; then\ntr '\\n' '\\000'\nelse\nwhile IFS= read -r line; do printf '%s\\0' \"$line\"; done\nfi\n}\n", {}};
inline constexpr ShellFunction describe{"describe", "describe() {\ndefine_printer\n{ odd=$({\n{\nfind \"$@\" -path \"$has_newline\" -exec sh -c \"$printer\" \"$fields\" \"$has_newline\" \"$stat_flag\" \"$mode\" {} + \\\n-o -type d -exec stat \"$stat_flag\" \"$mode $name_field\" {} + \\\n-o -exec stat \"$stat_flag\" \"$fields $name_field\" {} +\necho $? >&4\n} | end_with_nul >&3\n} 4>&1); } 3>&1\nwhile :; do\ncase $odd in *//*) printf '%s\\0' \"${odd%%//*}\" ;; *) return \"$odd\" ;; esac\nodd=${odd#*//}\ndone\n}\n", {&define_printer, &end_with_nul}};
inline constexpr ShellFunction describe_pruning{"describe_pruning", "describe_pruning() {\ndefine_printer\ndescribe \"$@\" -prune -exec sh -c \"$printer\" x \"$has_newline\" \"$stat_flag\" \"$mode\" {} + -o\n}\n", {&define_printer, &describe}};
inline constexpr ShellFunction changed_at{"changed_at", "changed_at() { stat_as %z %Fc \"$1\"; }\n", {&userland::stat_as}};
}
