dreamweir_library(
  replay
  SOURCES columns.cc selectors/selector.cc selectors/sum_tree.cc storage/chunk_index.cc
          storage/journal.cc storage/resharding.cc storage/segments.cc storage/stored_episodes.cc
          table/chunk.cc table/online_queue.cc table/ring.cc table/sample_builder.cc table/schema.cc
          table/table.cc
  LINKS dreamweir_run absl::btree absl::cord absl::flat_hash_map zstd::libzstd_shared
  PRECOMPILED grpc)
dreamweir_library(
  replay_client
  SOURCES client/replay_sampler.cc client/replay_writer.cc
  LINKS dreamweir_replay dreamweir_rpc
  PRECOMPILED grpc)
