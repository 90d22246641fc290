"""
From a table of molecules to scores and atoms
=============================================

The table is a ChEMBL assay of 1,017 sulfonamides, which ships with RDKit. The
estimators take the molecules as they are.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from rdkit import Chem, RDConfig
from rdkit.Chem import rdDepictor
from sklearn.calibration import CalibrationDisplay
from sklearn.metrics import PredictionErrorDisplay, log_loss, roc_auc_score
from sklearn.model_selection import train_test_split

from skgraphembed import Graph, GraphRegressor, SubmersionEmbedder
from skgraphembed.inspection import node_importance
from skgraphembed.plot import plot_embedding, plot_graph

folder = Path(RDConfig.RDContribDir, "FreeWilson", "data")
table = pd.read_csv(folder / "CHEMBL2321810.smi", sep=" ", names=["smiles", "Name"])
table = table.merge(pd.read_csv(folder / "CHEMBL2321810_act.csv"))
table["molecule"] = table.smiles.map(Chem.MolFromSmiles)
table["potent"] = table.Act >= 7
train, test = train_test_split(table, test_size=0.4, random_state=0)

classifier = SubmersionEmbedder().fit(train.molecule, train.potent)
regressor = GraphRegressor().fit(train.molecule, train.Act)
test = test.assign(
    probability=classifier.predict_proba(test.molecule)[:, 1],
    predicted=regressor.predict(test.molecule),
)
print(f"AUC {roc_auc_score(test.potent, test.probability):.2f}")
print(f"Log loss {log_loss(test.potent, test.probability):.2f}")
test.nlargest(5, "probability")[["Name", "Act", "predicted", "probability"]]

# %%
# Of the molecules that get a probability of 0.8, about 80% should be potent.
_, axes = plt.subplots(1, 3, figsize=(12, 3.7), layout="constrained")
CalibrationDisplay.from_predictions(test.potent, test.probability, ax=axes[0])
PredictionErrorDisplay.from_predictions(
    test.Act, test.predicted, kind="actual_vs_predicted", ax=axes[1]
)
plot_embedding(classifier.transform(test.molecule), test.potent, ax=axes[2])
plt.show()

# %%
# An atom matters by as much as the log-odds fall without it.
best = test.molecule[test.probability.idxmax()]
(importance,) = node_importance(classifier, [best], target=True)

rdDepictor.Compute2DCoords(best)
positions = best.GetConformer().GetPositions()[:, :2]
skeleton = Graph(Chem.GetAdjacencyMatrix(best), positions=positions)
ax = plot_graph(skeleton, importance, colorbar="log-odds")
for atom, position in zip(best.GetAtoms(), positions, strict=True):
    if atom.GetSymbol() != "C":
        ax.annotate(atom.GetSymbol(), position, (6, 6), textcoords="offset points")
plt.show()
