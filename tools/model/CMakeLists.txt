set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS play/page.html)
file(READ play/page.html page)
file(CONFIGURE OUTPUT page.inc CONTENT "R\"page(@page@)page\"" @ONLY)
dreamweir_library(
  play_page
  SOURCES play/keymap.cc play/page_server.cc
  LINKS dreamweir_data httplib::httplib anl)
target_include_directories(dreamweir_play_page PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
file(GLOB commands CONFIGURE_DEPENDS commands/*.cc)
dreamweir_program(
  dreamweir-model
  SOURCES ${commands} main.cc play/game.cc saved_experiment.cc
  LINKS dreamweir_command_line dreamweir_evaluation dreamweir_model_speed dreamweir_onnx
        dreamweir_play_page dreamweir_telemetry
  PRECOMPILED torch)
