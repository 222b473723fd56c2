#include "tools/cli/options.h"

#include <iostream>

#include "common/base/files.h"
#include "common/base/flags.h"
#include "common/base/text.h"
#include "common/base/version.h"

namespace dreamweir::cli {
namespace {

// Declares one command, by the parts that commands share.
class Builder {
 public:
  Builder(CLI::App& parent, Options& options, Command command, const std::string& name,
          const std::string& description, const std::string& example)
      : app_(*parent.add_subcommand(name, description)), options_(options) {
    app_.footer("Example:\n  dreamweir " + example);
    app_.callback([&options, command] { options.command = command; });
  }

  Builder& Json() {
    app_.add_flag("--json", options_.json, "Print the result as JSON");
    return *this;
  }

  Builder& Config() {
    app_.add_option("CONFIG", options_.config,
                    "The experiment: a YAML file, or a shipped one's name. Settings alone also do");
    return Overrides();
  }

  Builder& Overrides() {
    app_.add_option("SETTING", options_.overrides,
                    "Each key=value, to change it; key=null unsets it");
    return *this;
  }

  Builder& Trust() {
    app_.add_flag("--trust-env", options_.trust_env,
                  "Import the module, or call the server, that a model file's env.id names");
    return *this;
  }

  Builder& Coordinator() {
    app_.add_option("--coordinator", options_.coordinator, "HOST:PORT of `dreamweir serve`")
        ->envname("DREAMWEIR_COORDINATOR")
        ->capture_default_str();
    return *this;
  }

  Builder& Experiment(const std::string& help = "An experiment's id, or a live run's directory") {
    app_.add_option("ID", options_.experiment, help)->required();
    return Coordinator();
  }

  CLI::App& app() { return app_; }

 private:
  CLI::App& app_;
  Options& options_;
};

void AddLocalCommands(CLI::App& app, Options& options) {
  CLI::App& train =
      Builder(app, options, Command::kTrain, "train", "Run one experiment on this machine",
              "train env.id=CartPole-v1 agent=ppo stop.env_steps=1e5 --run-dir runs/first")
          .Config()
          .Json()
          .app();
  train.get_option("CONFIG")->description(
      "The experiment: a YAML file, or a shipped one's name; or a run's directory, to resume it. "
      "Settings alone also do");
  train.add_option(
      "--run-dir", options.run_dir,
      "Where its files go; one that holds a run is resumed. By default a new one in runs/");

  Builder(app, options, Command::kCheck, "check", "Validate an experiment, and print it resolved",
          "check configs/cartpole.yaml learners.count=2")
      .Config()
      .Json()
      .app()
      .add_flag("--reference", options.reference, "Describe every setting instead")
      ->excludes("CONFIG", "--json");

  Builder(app, options, Command::kDoctor, "doctor", "Check what this machine and this build can do",
          "doctor --json")
      .Json();
}

void AddResultCommands(CLI::App& app, Options& options) {
  Builder builder(app, options, Command::kEvaluate, "evaluate", "Play a run's policy",
                  "evaluate runs/first --episodes 100 --video videos");
  CLI::App& evaluate = builder.Json().Trust().app();
  evaluate
      .add_option("RUN_DIR", options.source,
                  "A run's directory, one of its checkpoints, or an export")
      ->required();
  builder.Overrides();
  evaluate.add_option("--episodes", options.episodes, "By default the run's evaluation.episodes")
      ->check(CLI::Range(1, 100'000));
  evaluate.add_option("--seed", options.seed, "Of the episodes")->capture_default_str();
  evaluate.add_option("--video", options.video,
                      "A directory for videos of the first 8 episodes, or of evaluation.videos if "
                      "that is given here");
  evaluate.add_option("--latents", options.latents,
                      "A directory for a world model's latents, as .npy");
  evaluate.add_option("--record", options.record, "A new directory for the episodes, as a dataset");
  evaluate.add_flag("--random", options.random, "Act uniformly at random");
  evaluate.add_flag("--explore", options.explore, "Explore as the actors do")->excludes("--random");

  CLI::App& exporting = Builder(app, options, Command::kExport, "export",
                                "Write a run's policy as one safetensors file",
                                "export runs/first --output policy.safetensors")
                            .Json()
                            .app();
  exporting.add_option("RUN_DIR", options.source, "A run's directory, or one of its checkpoints")
      ->required();
  exporting.add_option("-o,--output", options.output,
                       "By default policy.safetensors in the run's directory");

  Builder playing(app, options, Command::kPlay, "play", "Play a run's dream in a browser",
                  "play runs/dream dream.diffusion.denoiser.sampler.steps=1");
  CLI::App& play = playing.Json().Trust().app();
  play.add_option("RUN_DIR", options.source,
                  "A run's directory, a checkpoint of its dream, or a converted model")
      ->required();
  playing.Overrides();
  play.add_option("--port", options.port, "On this machine's loopback; 0 takes a free one")
      ->check(CLI::Range(0, 65'535))
      ->capture_default_str();
  play.add_option(
      "--spawn", options.spawn,
      "A spawn directory; by default dream.spawn, else the real environment's episodes");
  play.add_option("--seed", options.seed, "Of the dream")->capture_default_str();
  play.add_option("--threads", options.threads, "By default all cores")->check(CLI::Range(1, 1024));

  CLI::App& predict = Builder(app, options, Command::kPredict, "predict",
                              "Measure how well a run's world model foresees a dataset's episodes",
                              "predict runs/first data/first --context 5 --horizon 20")
                          .Json()
                          .app();
  predict
      .add_option("RUN_DIR", options.source,
                  "A run's directory. Its dream's model comes before its agent's")
      ->required();
  predict.add_option("DATASET", options.dataset, "A directory of episodes")->required();
  predict.add_option("--context", options.context, "The rows of each episode that the model sees")
      ->check(CLI::Range(1, 1'000'000))
      ->capture_default_str();
  predict
      .add_option("--horizon", options.horizon,
                  "The steps that it then predicts, from the actions alone")
      ->check(CLI::Range(1, 1'000'000))
      ->capture_default_str();
  predict.add_option("--seed", options.seed, "Of the model's samples")->capture_default_str();

  const std::string example = "dataset export runs/first data/first";
  CLI::App& dataset =
      *app.add_subcommand("dataset", "Move episodes out and in")->require_subcommand(1);
  dataset.footer("Example:\n  dreamweir " + example);
  CLI::App& out = Builder(dataset, options, Command::kDatasetExport, "export",
                          "Write the episodes in a run's replay as .npz files", example)
                      .Json()
                      .app();
  out.add_option("RUN_DIR", options.source, "The run's directory")->required();
  CLI::App& in = Builder(dataset, options, Command::kDatasetImport, "import",
                         "Check episodes, and convert them for replay.preload",
                         "dataset import logdir/train_episodes data/old --format dreamer_v2")
                     .Json()
                     .app();
  in.add_option("SOURCE", options.source,
                "A directory of .npz files, or a Minari dataset's id or directory")
      ->required();
  in.add_option("--format", options.format,
                "auto knows Dreamweir's files, and DreamerV3's by their names")
      ->check(CLI::IsMember({"auto", "dreamweir", "dreamer_v3", "dreamer_v2", "minari"}))
      ->capture_default_str();
  in.add_option("--python", options.python, "For Minari; by default python3 on PATH");
  for (CLI::App* command : {&out, &in}) {
    command->add_option("DATASET", options.output, "A new directory")->required();
    command->add_flag(
        "--partial", options.partial,
        "Keep episodes whose start or end is missing, and the sound rows of a damaged replay");
  }
  in.add_option("SETTING", options.overrides,
                "For Minari: how observations are taken, such as env.image_size=[64,64]");
}

void AddBenchCommands(CLI::App& app, Options& options) {
  const std::string example = "bench learner configs/bench/dreamer_1m.yaml --threads 1";
  CLI::App& bench = *app.add_subcommand("bench", "Measure speed")->require_subcommand(1);
  bench.footer("Example:\n  dreamweir " + example);
  CLI::App& learner = Builder(bench, options, Command::kBenchLearner, "learner",
                              "Time the learner's update on synthetic data", example)
                          .Config()
                          .Json()
                          .app();
  learner.add_option("--threads", options.threads, "By default learners.threads, else all cores")
      ->check(CLI::Range(1, 1024));
  learner.add_option("--seconds", options.seconds, "How long to measure, after at least 3 updates")
      ->check(CLI::Range(0.0, 86'400.0))
      ->default_str("10");
  learner.add_flag("--kernels", options.kernels, "Also time each kernel of one update");

  Builder(bench, options, Command::kBenchLaunches, "launches",
          "Count a GPU's launches and bytes in one update, without a GPU",
          "bench launches configs/bench/dreamer_12m_image.yaml agent.dreamer_v3.size=200m")
      .Config()
      .Json();

  CLI::App& dream = Builder(bench, options, Command::kBenchDream, "dream",
                            "Time a dream actor's step, with random weights",
                            "bench dream configs/bench/diamond_atari.yaml --threads 1")
                        .Config()
                        .Json()
                        .app();
  dream.add_option("--threads", options.threads, "By default dream.actors.threads")
      ->check(CLI::Range(1, 1024));
  dream.add_option("--seconds", options.seconds, "How long to measure, after at least 3 steps")
      ->check(CLI::Range(0.0, 86'400.0))
      ->default_str("10");

  CLI::App& retrieval = Builder(bench, options, Command::kBenchRetrieval, "retrieval",
                                "Time the search of a memory of random latents, on the CPU",
                                "bench retrieval --queries 1 --threads 1")
                            .Json()
                            .app();
  retrieval.add_option("--entries", options.entries, "In the memory")
      ->check(CLI::Range(1, 10'000'000))
      ->capture_default_str();
  retrieval.add_option("--dimensions", options.dimensions, "Of a latent")
      ->check(CLI::Range(1, 4096))
      ->capture_default_str();
  retrieval.add_option("--queries", options.queries, "In a batch")
      ->check(CLI::Range(1, 4096))
      ->capture_default_str();
  retrieval.add_option("--threads", options.threads, "By default 1")->check(CLI::Range(1, 1024));
  retrieval.add_option("--seconds", options.seconds, "How long to measure each distance")
      ->check(CLI::Range(0.0, 86'400.0))
      ->default_str("3");

  CLI::App& replay =
      Builder(bench, options, Command::kBenchReplay, "replay",
              "Time writing to and sampling from shards; by default with 64x64 images",
              "bench replay replay.shards=2 replay.selector=prioritized --threads 2")
          .Config()
          .Json()
          .app();
  replay
      .add_option("--threads", options.threads,
                  "Writers, and then readers; by default actors.count and learners.count")
      ->check(CLI::Range(1, 1024));
  replay
      .add_option("--seconds", options.seconds,
                  "How long to measure each, once the shards are full")
      ->check(CLI::Range(0.0, 86'400.0))
      ->default_str("3");
  replay.add_option("--frames", options.frames,
                    "A file of raw images to send, instead of random bytes");

  Builder(bench, options, Command::kBenchEnv, "env",
          "Time one actor's environments, with random actions",
          "bench env atari100k actors.envs=16")
      .Config()
      .Json()
      .app()
      .add_option("--seconds", options.seconds, "How long to measure")
      ->check(CLI::Range(0.0, 86'400.0))
      ->default_str("5");
}

void AddServiceCommands(CLI::App& app, Options& options) {
  CLI::App& serve = Builder(app, options, Command::kServe, "serve", "Run a long-lived coordinator",
                            "serve --listen 127.0.0.1:7340 --state-dir state")
                        .app();
  serve.add_option("--listen", options.listen, "HOST:PORT")->capture_default_str();
  serve.add_option("--state-dir", options.state_dir, "Holds the database")->capture_default_str();
  serve.add_option("--runs-dir", options.runs_dir,
                   "Holds the run directories; by default runs/ in --state-dir");
  serve
      .add_option("--metrics-listen", options.metrics_listen,
                  "HOST:PORT for Prometheus: /metrics and /targets")
      ->capture_default_str();
  serve.add_option("--advertise", options.advertise,
                   "HOST:PORT for workers to call, if that is not --listen");
  serve.add_flag("--insecure", options.insecure,
                 "Without DREAMWEIR_CREDENTIALS, serve anybody, also beyond loopback");
  serve.add_option("--max-running", options.max_running, "Further experiments wait; 0 is no limit")
      ->check(CLI::NonNegativeNumber);
  serve.add_option("--workers-config", options.workers_config,
                   "On Kubernetes: the ConfigMap with the workers' pod");
  serve.add_option("--service-account", options.service_account,
                   "On Kubernetes: the directory of its token, if it is not the usual one");
  serve
      .add_option("--launcher", options.launcher,
                  "How workers are started; manual leaves it to you")
      ->check(CLI::IsMember({"local", "kubernetes", "manual"}))
      ->capture_default_str();

  CLI::App& submit = Builder(app, options, Command::kSubmit, "submit",
                             "Start an experiment on a coordinator, and print its id",
                             "submit configs/cartpole.yaml --seeds 0-4")
                         .Config()
                         .Coordinator()
                         .Json()
                         .app();
  submit.add_option("--seeds", options.seeds, "Start a run for each, such as 0-4 or 1,5,9");
  submit.add_option("--request-id", options.request_id,
                    "Any unique text; a second submit with it starts nothing more");
  Builder(app, options, Command::kList, "list", "List a coordinator's experiments", "list")
      .Coordinator()
      .Json();
  Builder(app, options, Command::kStatus, "status", "Show an experiment and its workers",
          "status cartpole-1")
      .Experiment("An experiment's id, or a run directory, live or finished")
      .Json();
  Builder(app, options, Command::kWatch, "watch", "Show an experiment's progress until it ends",
          "watch cartpole-1")
      .Experiment()
      .Json();
  CLI::App& logs = Builder(app, options, Command::kLogs, "logs", "Print an experiment's logs",
                           "logs cartpole-1 --worker learner --follow")
                       .Experiment()
                       .Json()
                       .app();
  logs.add_option("--worker", options.worker,
                  "Only those whose name starts with this, such as actor-1");
  logs.add_flag("-f,--follow", options.follow, "Go on until the experiment ends");
  Builder(app, options, Command::kStop, "stop", "Checkpoint an experiment, and end it",
          "stop cartpole-1")
      .Experiment()
      .Json();
  Builder(app, options, Command::kResume, "resume",
          "Start an ended experiment again, from its checkpoint",
          "resume cartpole-1 stop.env_steps=100000")
      .Experiment("An experiment's id")
      .Overrides()
      .Json();
  Builder(app, options, Command::kScale, "scale",
          "Change the number of a running experiment's actors", "scale cartpole-1 actors=8")
      .Experiment()
      .Json()
      .app()
      .add_option("COUNT", options.overrides, "actors=N, dream.actors=N, or both")
      ->required();
  Builder(app, options, Command::kDelete, "delete",
          "Remove an experiment that is not running, with all its files", "delete cartpole-1")
      .Experiment("An experiment's id")
      .Json();
  CLI::App& fetch = Builder(app, options, Command::kFetch, "fetch",
                            "Copy an experiment's files to a local run directory",
                            "fetch cartpole-1 --run-dir runs/mine")
                        .Experiment("An experiment's id")
                        .Json()
                        .app();
  fetch.add_option("--run-dir", options.run_dir, "A new directory; by default runs/ID");
  fetch.add_flag("--replay", options.with_replay, "Also the rows in replay");
}

// Whether a command's first word is a setting, and it has no CONFIG. Run directories are often
// named like lr=0.1/seed=1.
bool IsOverride(const std::string& word) {
  const size_t equals = word.find('=');
  return equals != std::string::npos && word.find('/') > equals && !Exists(word);
}

}  // namespace

std::optional<ExitCode> ParseOptions(int argc, char** argv, Options& options) {
  CLI::App app(
      "Dreamweir trains reinforcement-learning agents with separate actor, replay and "
      "learner processes.",
      "dreamweir");
  app.get_formatter()->enable_footer_formatting(false);
  app.set_version_flag("--version", "dreamweir " + std::string(kVersion));
  app.require_subcommand(1);
  AddLocalCommands(app, options);
  AddServiceCommands(app, options);
  AddResultCommands(app, options);
  AddBenchCommands(app, options);
  app.footer("Example:\n  dreamweir train configs/cartpole.yaml");

  if (argc < 2) {
    std::cerr << app.help();
    return kExitBadInput;
  }
  if (argv[1][0] != '-' && app.get_subcommand_no_throw(argv[1]) == nullptr) {
    std::vector<std::string> names;
    for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
    std::cerr << "error: " << argv[1] << " is not a command; " << Suggest(argv[1], names) << '\n';
    return kExitBadInput;
  }
  const std::optional<ExitCode> code = ParseFlags(app, argc, argv);
  if (IsOverride(options.config))
    options.overrides.insert(options.overrides.begin(), std::exchange(options.config, ""));
  return code;
}

}  // namespace dreamweir::cli
