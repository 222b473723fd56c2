// LibTorch contains Gloo but ships none of its headers. These declarations let
// ProcessGroupGloo.hpp parse. Nothing here is called or constructed by Dreamweir's code; the other
// files of this folder stand at the paths that it includes.
#pragma once

#include <chrono>
#include <string>
#include <vector>

// NOLINTBEGIN(readability-identifier-naming)
namespace gloo {

class Context {
 public:
  void setTimeout(std::chrono::milliseconds timeout);
};

namespace transport {
class Device;
class UnboundBuffer;
}  // namespace transport

namespace rendezvous {
class Store {
 public:
  virtual ~Store();
  virtual void set(const std::string& key, const std::vector<char>& data) = 0;
  virtual std::vector<char> get(const std::string& key) = 0;
  virtual void wait(const std::vector<std::string>& keys) = 0;
  virtual void wait(const std::vector<std::string>& keys,
                    const std::chrono::milliseconds& timeout) = 0;
};
}  // namespace rendezvous

}  // namespace gloo
// NOLINTEND(readability-identifier-naming)
