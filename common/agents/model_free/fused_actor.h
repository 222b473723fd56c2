#pragma once

#include <memory>

#include "common/agents/model_free/actor_critic.h"

namespace dreamweir::agents::model_free {

// Returns the fused twin of a policy whose acting network is `actor`. It is null unless that is a
// small MLP on the CPU that reads only the newest observations. Both arguments must outlive it.
std::unique_ptr<FusedPolicy> MakeFusedActor(const Actor& actor,
                                            const NetworkConfig& network_config);

}  // namespace dreamweir::agents::model_free
