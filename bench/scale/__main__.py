"""Runs jobs that need size, each on a new database, and audits the counts afterwards."""

from argparse import Namespace

from bench import suite
from bench.rig import Rig
from bench.scale.email import email
from bench.scale.heavy import attachments, slow_template
from bench.scale.huge import huge
from bench.scale.overload import overload
from bench.scale.policies import held, policies
from bench.scale.site import Site
from bench.scale.soak import soak
from bench.scale.stored import stored

JOBS = {
    job.__name__: job
    for job in (email, policies, held, stored, huge, soak, overload, attachments, slow_template)
}
USERS = {"huge": 10_000_000, "email": 30_000, "soak": 20_000, "slow_template": 20_000}


def main() -> None:
    parser = suite.options("scale", __doc__)
    parser.add_argument("jobs", nargs="+", choices=JOBS)
    parser.add_argument("--users", type=int, help=f"at least 2,000; by default 200,000, or {USERS}")
    parser.add_argument("--finished", type=int, default=5_000_000, help="deliveries in `stored`'s history")
    parser.add_argument("--waiting", type=int, default=1_000_000, help="deliveries scheduled or held")
    parser.add_argument("--minutes", type=float, default=20, help="how long `soak` lasts")
    parser.add_argument("--seconds", type=float, default=10, help="how long `overload` lasts")
    parser.add_argument("--rounds", type=int, default=1, help="of each rate in policies, held and stored")
    parser.add_argument("--no-audit", action="store_true", help="skip the closing `tidings db audit`")
    args = parser.parse_args()

    results: dict[str, dict[str, suite.Figures]] = {}
    for job in args.jobs:
        sized = Namespace(**vars(args) | {"users": args.users or USERS.get(job, 200_000)})
        for database in args.databases:
            suite.progress(f"{job} on {database}")
            with Rig() as rig:
                site = Site(rig, database, sized)
                results.setdefault(job, {})[database] = figures = JOBS[job](site)
                for label, value in figures.items():  # A later failure must not cost a long run's figures.
                    suite.progress(" ", f"{label}:", value)
                if not args.no_audit:
                    suite.progress(site.node.command("db", "audit").strip())
        suite.print_columns(job, results[job])
    suite.print_json(results)


suite.run(main)
