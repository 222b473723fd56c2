# These need neither LibTorch nor a Worker, so their tests also run under ThreadSanitizer.
dreamweir_library(
  learner_control
  SOURCES hooks/checkpointer.cc hooks/divergence_guards.cc hooks/dream_video_writer.cc hooks/hook.cc
          hooks/publishing.cc hooks/reporter.cc rate_limiter/rate_limiter.cc
          rate_limiter/step_budget.cc
  LINKS dreamweir_rpc dreamweir_telemetry
  PRECOMPILED grpc)
dreamweir_library(
  learner_services
  SOURCES batches/loss_mask.cc batches/queue_batch_splitter.cc batches/stale_rows.cc
          rank_group.cc rate_limiter/dream_ratio_sync.cc stop_conditions.cc weights/publisher.cc
  LINKS dreamweir_learner_control dreamweir_worker
  PRECOMPILED grpc)
dreamweir_library(
  learner_rank
  SOURCES batches/batch_feed.cc batches/preload.cc hooks/dream_video.cc leader.cc learner.cc rank.cc
          rendezvous.cc weights/resume.cc
  LINKS dreamweir_dreams dreamweir_learner_services
  PRECOMPILED torch)
dreamweir_program(
  dreamweir-learner
  SOURCES main.cc
  LINKS dreamweir_learner_rank
  PRECOMPILED torch)
