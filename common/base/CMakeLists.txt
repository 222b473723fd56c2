dreamweir_library(
  base
  SOURCES cgroup.cc files.cc logging.cc memory.cc pinned_directory.cc process.cc socket_owners.cc
          staged_directory.cc text.cc waiting.cc watchdog.cc write_queue.cc
  LINKS absl::log_globals absl::log_initialize absl::status absl::statusor absl::strings
        absl::str_format absl::synchronization absl::time Crc32c::crc32c spdlog::spdlog Threads::Threads)
