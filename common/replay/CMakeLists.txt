dreamweir_library(
  replay
  SOURCES chunk.cc chunk_index.cc resharding.cc
          columns.cc journal.cc online_queue.cc ring.cc sample_builder.cc schema.cc segments.cc
          selector.cc stored_episodes.cc sum_tree.cc table.cc
  LINKS dreamweir_data absl::btree absl::cord absl::flat_hash_map zstd::libzstd_shared
  PRECOMPILED grpc)
