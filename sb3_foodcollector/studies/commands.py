"""``sb3-foodcollector study`` and ``report``. Each imports what it needs when it runs, so that help is instant."""

import argparse
from pathlib import Path

MAX_WORKERS = 1024
MAX_THREADS = 1024


def add_study_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE.yml", type=Path, help="the arms, seeds and questions")
    parser.add_argument("-f", "--folder", type=Path, help="where results are kept (default: logs/studies/FILE)")
    place = parser.add_mutually_exclusive_group()
    place.add_argument("--workers", type=int, help="runs at a time on this machine (default: as fill its cores)")
    place.add_argument("--scheduler", metavar="ADDRESS", help="run on a Dask cluster, such as tcp://HOST:8786")
    parser.add_argument("--threads", type=int, default=1, help="PyTorch threads of each run (default: %(default)s)")
    parser.add_argument("--device", default="auto", help="as in the zoo: cpu, cuda, ... (default: %(default)s)")
    parser.add_argument("--check", action="store_true", help="check the file and every arm, and train nothing")


def run_study(args: argparse.Namespace) -> int:
    import torch as th

    from sb3_foodcollector.studies.folder import StudyFolder
    from sb3_foodcollector.studies.running import check_study, train_runs
    from sb3_foodcollector.studies.study_file import read_study
    from sb3_foodcollector.studies.workers import cluster_workers, local_workers
    from sb3_foodcollector.validation import check_count

    check_count("--threads", args.threads, 1, MAX_THREADS)
    count = max(th.get_num_threads() // args.threads, 1) if args.workers is None else args.workers
    check_count("--workers", count, 1, MAX_WORKERS)
    if args.device != "auto":
        th.device(args.device)  # Refuses a misspelt one.
    study = read_study(args.file)
    folder = StudyFolder(args.folder or Path("logs", "studies", args.file.stem.strip(". ") or "study"))
    if args.scheduler is None:
        place = local_workers(count, args.device, args.threads, folder.scratch.resolve())
    else:
        place = cluster_workers(args.scheduler, args.device, args.threads)
    with folder.locked(), place as workers:
        pending = check_study(study, folder, workers)
        if args.check:
            print("The file and its arms pass the check.")
            return 0
        folder.write_outline(study.outline)
        try:
            failures = train_runs(study, pending, folder, workers)
        except KeyboardInterrupt:
            print("Stopped. The finished runs are kept, and the same command does the rest.")
            raise
    if failures:
        print(f"{failures} of {len(study.runs)} runs failed. The same command tries them again.")
    print(f"To see the results: sb3-foodcollector report {folder.path}")
    return 1 if failures else 0


def add_report_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="FOLDER", type=Path, help="a study's folder, finished or not")
    parser.add_argument("-o", "--out", type=Path, help="the folder to write to (default: FOLDER/report)")


def run_report(args: argparse.Namespace) -> int:
    from sb3_foodcollector.studies.folder import StudyFolder
    from sb3_foodcollector.studies.report import write_report

    out = args.out or args.folder / "report"
    write_report(StudyFolder(args.folder), out)
    print(f"Wrote {out / 'report.html'}, and beside it report.md and the tables as CSV.")
    return 0
