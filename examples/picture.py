"""Draws the README's picture. Run it in the clone's top folder."""

import warnings

import pandas as pd
from matplotlib import pyplot

import likely as lk

birds = pd.read_csv("examples/penguins.csv")
model = lk.fit(birds)
tables = {
    "Spoiled rows, ringed": "examples/spoiled-penguins.csv",
    "Flipper lengths hidden, then filled": model.impute(birds.assign(flipper_length_mm=None)),
    "Synthetic birds": model.sample(len(birds), seed=0),
}

figure, axes = pyplot.subplots(
    1, 3, figsize=(12, 4), sharex=True, sharey=True, layout="constrained"
)
for ax, (title, rows) in zip(axes, tables.items(), strict=True):
    with warnings.catch_warnings(action="ignore", category=lk.DataWarning):  # a mass is "heavy"
        model.plot(rows, ax=ax, columns=["bill_depth_mm", "flipper_length_mm"])
    ax.set_title(title, loc="left", fontsize=11)
    ax.label_outer()

legend = axes[0].get_legend()
labels = [text.get_text().split(": ")[-1] for text in legend.get_texts()]
figure.legend(legend.legend_handles, labels, loc="outside lower center", ncols=7, frameon=False)
for ax in axes:
    ax.get_legend().remove()
figure.savefig("docs/penguins.png", dpi=100)
pyplot.close(figure)
