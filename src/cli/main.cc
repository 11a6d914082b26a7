// The isofeed tool: its commands, their flags and their help.

#include <CLI/CLI.hpp>
#include <climits>
#include <csignal>
#include <exception>
#include <map>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "src/base/status.h"
#include "src/cli/commands.h"
#include "src/cli/output.h"

namespace isofeed::cli {

namespace {

constexpr int kBadInput = 2;

// Plain decimal only: CLI11 would wrap -1, and read 010 as octal.
CLI::Validator WholeNumber(uint64_t low, uint64_t high) {
  return {[=](std::string& text) -> std::string {
            uint64_t value = 0;
            if (!absl::SimpleAtoi(text, &value) || value < low || value > high)
              return absl::StrCat("\"", text,
                                  "\" is not allowed; use a whole number from ",
                                  low, " to ", high);
            text = absl::StrCat(value);
            return "";
          },
          ""};
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "isofeed " + Version());
    app_.require_subcommand(0, 1);
    app_.footer(
        "A spec is protobuf text, such as:\n"
        "  seed: 42\n"
        "  stages { files { paths: \"train/*.npy\" } }\n"
        "  stages { shuffle {} }\n"
        "  stages { batch { size: 256 } }\n\n"
        "Exit status: 0 for success, 1 for a difference, 2 for bad usage or "
        "input.");
    AddPrepareCommand();
    AddLoadingCommands();
    AddShowCommand();
    AddOrderCommands();
    AddRecordingCommands();
    AddInspectCommand();
  }

  int Run(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? 0 : kBadInput;
    }
    if (app_.get_subcommands().empty()) {
      std::cerr << app_.help();
      return kBadInput;
    }
    const CLI::App* chosen = app_.get_subcommands()[0];
    flags_.needs_recording = chosen->get_name() == "replay";
    const Result result = handlers_.at(chosen)(flags_);
    if (!result.ok()) Note(result.status().message());
    return result.ok() ? static_cast<int>(*result) : kBadInput;
  }

 private:
  using Handler = Result (*)(const Flags&);

  void AddPrepareCommand() {
    Command("prepare",
            "Make a spec's snapshots, indexes and tables ahead of a job",
            PrepareCommand);
    Spec();
    CLI::Option* task =
        Number("--task", flags_.task, "Do only this share, counted from 0", 0,
               INT_MAX);
    Number("--tasks", flags_.tasks, "How many shares there are", 1, INT_MAX)
        ->needs(task);
    task->needs("--tasks");
    command_
        ->add_flag("--launched", flags_.launched,
                   "Take both from torchrun, mpirun, srun or a Slurm array")
        ->excludes(task);
    command_->add_flag("--mpi", flags_.mpi, "Be one rank of an MPI job")
        ->excludes(task);
    Threads();
    Masks();
  }

  void AddLoadingCommands() {
    Command("run", "Load a spec's batches, and print their checksums",
            RunCommand);
    Spec();
    LoadingFlags();
    Command("record", "Run a spec, and store its order", RunCommand);
    Spec();
    Output("The recording; {replica} stands for the replica's number");
    LoadingFlags();
    Command("replay", "Load the batches of a recording", RunCommand);
    Text("FILE", flags_.input, "A recording")->required();
    MovedDataFlags();
    LoadingFlags();
  }

  void AddShowCommand() {
    Command("show", "Print what one step holds, or draw its images",
            ShowCommand);
    SpecOrRecording();
    Seed();
    CLI::Option* epoch = Number("--epoch", flags_.epoch,
                                "Default: 0, or the first of a recording");
    CLI::Option* step = Number("--step", flags_.start_step,
                               "Counted in its epoch (default: 0)");
    Text("--resume", flags_.resume, "Show the step after this checkpoint",
         "FILE")
        ->excludes(epoch)
        ->excludes(step);
    Number("--replicas", flags_.replicas,
           "Split the batch this many ways (default: 1)", 1, INT_MAX);
    Number("--replica", flags_.replica, "Show only this one, not all", 0,
           INT_MAX);
    command_
        ->add_option("--feature", flags_.show.features,
                     "Show only this one; may be repeated")
        ->type_name("NAME")
        ->allow_extra_args(false);
    Number("--rows", flags_.show.rows,
           "The most rows of a replica (default: 8)");
    Number("--values", flags_.show.values,
           "The most values of a feature (default: 32)");
    Text("--picture", flags_.picture, "Also draw the images into this PNG file",
         "FILE");
    Threads();
    Masks();
  }

  void AddOrderCommands() {
    Command("order",
            "Print which record each row holds, without reading payloads",
            OrderCommand);
    OrderFlags();
    Command("checksum", "Print the order checksum that each replica must have",
            ChecksumCommand);
    OrderFlags();
    Json();
    Command("verify", "Check a job's checksum logs, and name the first fault",
            VerifyCommand);
    SpecOrRecording();
    command_->add_option("LOG", flags_.files, "One log for each process")
        ->required()
        ->type_name("");
    Seed();
    Number("--epochs", flags_.epochs,
           "The logs must reach the end of this many");
    Number("--steps", flags_.steps, "The logs must hold this many");
    command_->add_flag("--order-only", flags_.order_only, "Read no payloads");
    command_->add_flag("--partial", flags_.partial,
                       "The logs are those of only some replicas or peers");
    Command("locate", "Print the steps and replicas at which a record is seen",
            LocateCommand);
    OrderFlags();
    Text("RECORD", flags_.record,
         "SOURCE:NUMBER, or the number alone if there is one source")
        ->required();
    Command("export", "Write an order as a .npy file", ExportCommand);
    OrderFlags();
    Output("The .npy file");
  }

  void AddRecordingCommands() {
    Command("diff", "Print the first difference between two recordings",
            DiffCommand);
    command_->add_option("FILE", flags_.files, "Two recordings")
        ->required()
        ->expected(2)
        ->type_name("");
    Command("merge", "Join the recordings of a job's replicas", MergeCommand);
    command_->add_option("FILE", flags_.files, "The recordings")
        ->required()
        ->type_name("");
    Output("The joined recording");
    Command("import", "Make a recording from another loader's indices",
            ImportCommand);
    Spec();
    Text("INDICES", flags_.indices,
         "One list of record numbers, as .npy or as text")
        ->required();
    Output("The recording");
  }

  void AddInspectCommand() {
    Command("inspect", "Print the format, record count and features of files",
            InspectCommand);
    command_
        ->add_option(
            "FILE", flags_.files,
            "Files, folders, globs or ranges; or a checkpoint or a recording")
        ->required()
        ->type_name("");
    Text("--format", flags_.format,
         "Such as tfrecord or class_folders (default: told from the content)",
         "NAME");
    command_->add_flag("--raw", flags_.raw,
                       "Do not parse TFRecords as Examples");
    Json();
    command_->add_flag("--details", flags_.details,
                       "Add a checkpoint's mixture rows, sources and history");
    command_->add_flag("--spec", flags_.starter_spec, "Print a starter spec")
        ->excludes("--json");
  }

  void StepFlags() {
    Seed();
    Number(
        "--epoch", flags_.epoch,
        "The first epoch (default: 0, or that of the checkpoint or recording)");
    Number("--epochs", flags_.epochs,
           "How many (default: 1, or all that were recorded)");
    Number("--start-step", flags_.start_step,
           "Pass over this many steps, from the start of the first epoch");
    Number("--steps", flags_.steps, "Stop when the job has taken this many");
    command_
        ->add_option("--skip", flags_.skips,
                     "Leave these steps out; may be repeated")
        ->type_name("[EPOCH:]A-B")
        ->allow_extra_args(false);
    Threads();
    CLI::Option* count =
        Number("--replicas", flags_.replicas,
               "Split each batch this many ways (default: 1)", 1, INT_MAX);
    Number("--replica", flags_.replica, "Feed only this one, not all", 0,
           INT_MAX);
    command_
        ->add_flag("--launched", flags_.launched,
                   "Take both from torchrun, mpirun or srun")
        ->excludes(count)
        ->excludes("--replica");
  }

  void OrderFlags() {
    SpecOrRecording();
    StepFlags();
  }

  void LoadingFlags() {
    StepFlags();
    command_
        ->add_flag("--mpi", flags_.mpi,
                   "Be one rank of an MPI job, and combine its checksums")
        ->excludes("--replicas")
        ->excludes("--replica");
    Number(
        "--peers", flags_.peers,
        "Processes that feed each replica; consecutive ranks, under a launcher",
        1, INT_MAX);
    Number("--peer", flags_.peer, "Which of them this is", 0, INT_MAX)
        ->needs("--peers")
        ->excludes("--mpi")
        ->excludes("--launched");
    Masks();
    Text("--device", flags_.device, "cpu (default), cuda or cuda:N", "NAME");
    Number("--prefetch", flags_.prefetch, "Batches loaded ahead", 0, INT_MAX);
    Number("--resident-bytes", flags_.resident_bytes,
           "GPU memory for copies of whole sources");
    Number("--pinned-source-bytes", flags_.pinned_source_bytes,
           "Host memory to pin, for the GPU to gather rows from");
    Text("--decode-on", flags_.decode_on,
         "Where images for a GPU are decoded: auto (default), cpu or gpu",
         "NAME")
        ->check(CLI::IsMember({"auto", "cpu", "gpu"}).description(""));
    command_->add_flag("--time-stages", flags_.time_stages,
                       "Also print the time spent in each stage");
    Text("--log", flags_.log,
         "Log checksums for verify; {replica} and {peer} stand for their "
         "numbers",
         "FILE");
    Text("--checkpoint", flags_.checkpoint,
         "Save here as the run goes, at its end, and on SIGTERM or SIGINT",
         "FILE");
    Number("--checkpoint-every", flags_.checkpoint_every,
           "Steps between saves (default: 1000)", 1)
        ->needs("--checkpoint");
    Text("--resume", flags_.resume, "Go on from this checkpoint", "FILE");
    Json();
  }

  void MovedDataFlags() {
    Text("--data", flags_.data,
         "The folder that a recording's data has moved to", "DIR");
    Text("--spec", flags_.spec, "A recording's pipeline, with new paths",
         "FILE")
        ->excludes("--data");
  }

  void SpecOrRecording() {
    Text("SPEC", flags_.input, "A spec file, or a recording")->required();
    MovedDataFlags();
  }

  void Spec() { Text("SPEC", flags_.input, "A spec file")->required(); }
  void Seed() { Number("--seed", flags_.seed, "Replaces the spec's seed"); }
  void Threads() {
    Number("--threads", flags_.threads,
           "Default: every core that this process may use", 0, INT_MAX);
  }
  void Masks() {
    command_
        ->add_option("--mask", flags_.masks,
                     "Mask this record's rows; may be repeated")
        ->type_name("SOURCE:N")
        ->allow_extra_args(false);
  }
  void Json() { command_->add_flag("--json", flags_.json, "Print JSON"); }
  void Output(const char* help) {
    Text("-o,--output", flags_.output, help, "FILE")->required();
  }

  void Command(const char* name, const char* help, Handler handler) {
    command_ = app_.add_subcommand(name, help)->footer("");
    handlers_[command_] = handler;
  }

  CLI::Option* Text(const char* name, std::string& value, const char* help,
                    const char* type = "") {
    const auto not_empty = [](const std::string& text) {
      return std::string(text.empty() ? "it is empty; give a value" : "");
    };
    return command_->add_option(name, value, help)
        ->type_name(type)
        ->check(not_empty);
  }

  template <typename Value>
  CLI::Option* Number(const char* name, Value& value, const char* help,
                      uint64_t low = 0, uint64_t high = UINT64_MAX) {
    const auto store = [&value](const std::string& text) {
      value = std::stoull(text);
    };
    return command_->add_option_function<std::string>(name, store, help)
        ->type_name("N")
        ->transform(WholeNumber(low, high));
  }

  CLI::App app_{
      "An input pipeline whose order is the same on any threads and replicas.",
      "isofeed"};
  CLI::App* command_ = nullptr;
  std::map<const CLI::App*, Handler> handlers_;
  Flags flags_;
};

}  // namespace

}  // namespace isofeed::cli

int main(int argc, char** argv) {
  // A full quota is then an error that names the file.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return isofeed::cli::CommandLine().Run(argc, argv);
  } catch (const std::exception& error) {
    isofeed::cli::Note(error.what());
    return isofeed::cli::kBadInput;
  }
}
