// Decides how an experiment's workers are packed into pods, and what those ask of their nodes.
#pragma once

#include <google/protobuf/struct.pb.h>

#include "common/config/resources/memory.h"
#include "services/coordinator/launchers/kubernetes/installation.h"
#include "services/coordinator/supervision/worker_groups.h"

namespace dreamweir::coordinator::kubernetes {

// Describes each of the pods of one group of workers, which are all alike.
struct PodShape {
  int workers = 1;
  int cores = 1;         // Each of its workers may compute on so many.
  bool has_gpu = false;  // If set, `device: auto` means cuda in it, and otherwise cpu.
  Json resources;
};

// An InvalidArgument error begins with the key at fault. `env` has no spaces if they are unknown.
absl::StatusOr<PodShape> ShapeOf(const Installation& installation, const v1::ExperimentSpec& spec,
                                 const config::EnvFacts& env, const WorkerGroupSpec& group);

// Returns a warning if learners with `device: auto` will train on the CPU.
std::optional<std::string> DescribeCpuTraining(const Installation& installation,
                                               const v1::ExperimentSpec& spec);

// Returns a group's section of the settings, such as "dream.learners".
std::string SectionOf(const WorkerGroupSpec& group);

// These convert the free-form mappings of the settings, and their scalars.
Json ToJson(const google::protobuf::Struct& mapping);
std::string TextOf(const Json& scalar);

}  // namespace dreamweir::coordinator::kubernetes
