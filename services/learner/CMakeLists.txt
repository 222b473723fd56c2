dreamweir_library(
  learner_services
  SOURCES coupling.cc dealer.cc pacer.cc publisher.cc stale_rows.cc
  LINKS dreamweir_clients
  PRECOMPILED grpc)
dreamweir_program(
  dreamweir-learner
  SOURCES batch_feed.cc filmer.cc leader.cc learner.cc main.cc preload.cc rendezvous.cc start.cc
  LINKS dreamweir_dreams dreamweir_learner_services
  PRECOMPILED torch)
