dreamweir_library(
  learner_services
  SOURCES batches/queue_batch_splitter.cc batches/stale_rows.cc rate_limiter/dream_ratio_sync.cc
          rate_limiter/rate_limiter.cc weights/publisher.cc
  LINKS dreamweir_worker
  PRECOMPILED grpc)
dreamweir_program(
  dreamweir-learner
  SOURCES batches/batch_feed.cc batches/preload.cc hooks/dream_video_writer.cc leader.cc learner.cc
          main.cc rendezvous.cc weights/resume.cc
  LINKS dreamweir_dreams dreamweir_learner_services
  PRECOMPILED torch)
