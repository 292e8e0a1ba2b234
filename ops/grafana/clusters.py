"""Are the clusters sound?"""

from ops.grafana.panels import chart, figure
from ops.grafana.queries import now, quantile

TITLE = "Clusters and tags"
LARGEST = "max(coinsieve_largest_cluster_ratio)"

LINES = [
    [
        figure("Transactions", "In the store.", now("transactions")),
        figure("Addresses", "Seen on the chain.", now("addresses")),
        figure("Clusters", "A lone address is one too.", now("clusters")),
        figure(
            "Largest cluster",
            "Its share of all addresses.",
            LARGEST,
            "percentunit",
            {0.05: "orange", 0.1: "red"},
        ),
        figure("Known owners", "Named by tags.", now("owners")),
        figure(
            "Unresolved inputs",
            "Their prevouts are unknown, so they link nothing.",
            now("unresolved_inputs_ratio"),
            "percentunit",
            {0.001: "orange"},
        ),
    ],
    "Clusters",
    [
        chart(
            "Addresses, wallets and clusters",
            "Co-spends make wallets, and propagation clusters.",
            {name: now(name) for name in ("addresses", "wallets", "clusters")},
        ),
        chart(
            "Merges",
            "Those that stand. Reorgs and corrections take some back.",
            {"{{cause}}": now("merges", "cause")},
            stacked=True,
        ),
        chart(
            "Largest cluster",
            "A sudden step means that a wrong link joined two services.",
            {"share of addresses": LARGEST},
            "percentunit",
        ),
    ],
    "Evidence",
    [
        chart(
            "Votes by heuristic",
            "The share of recent outputs that each does not rule out as change.",
            {"{{heuristic}}": now("change_votes_ratio", "heuristic")},
            "percentunit",
        ),
        chart(
            "Change",
            "Edges are likely change. Lessons are transactions that it was learnt from.",
            {"edges": now("edges"), "lessons": now("change_lessons")},
        ),
        chart(
            "Merges refused",
            "A conflict spends from two known owners, so a tag or a link is wrong.",
            {"CoinJoins": now("coinjoins"), "conflicts": now("conflicts")},
        ),
    ],
    "Tags",
    [
        chart(
            "Decisions and owners",
            "Decisions are tag imports, links, verdicts and corrections.",
            {name: now(name) for name in ("decisions", "owners")},
        ),
        chart(
            "The LLM's queue",
            "Until it answers, the ranker's link stands.",
            {
                "questions": 'max(coinsieve_consumer_lag{role="llm"} or coinsieve_llm_queue)',
                "failing linkers": "sum(coinsieve_llm_failing)",
            },
        ),
        chart(
            "LLM latency",
            "Of the answers that were not in the cache.",
            {"median": quantile(0.5, "llm_latency_seconds"), "95%": quantile(0.95, "llm_latency_seconds")},
            "s",
            empty="No question to an LLM",
        ),
    ],
]
