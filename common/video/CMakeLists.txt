dreamweir_library(
  video
  SOURCES gif.cc mp4.cc picture.cc video.cc
  LINKS dreamweir_data absl::flat_hash_map GIF::GIF)
