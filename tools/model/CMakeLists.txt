set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS play/page.html)
file(READ play/page.html page)
file(CONFIGURE OUTPUT page.inc CONTENT "R\"page(@page@)page\"" @ONLY)
dreamweir_library(
  play_page
  SOURCES play/keymap.cc play/page_server.cc
  LINKS dreamweir_data httplib::httplib anl)
target_include_directories(dreamweir_play_page PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
dreamweir_program(
  dreamweir-model
  SOURCES bench.cc doctor.cc evaluate.cc export.cc main.cc play/game.cc play/play.cc predict.cc
          saved_experiment.cc
  LINKS dreamweir_evaluation dreamweir_model_speed dreamweir_options dreamweir_play_page dreamweir_telemetry
  PRECOMPILED torch)
