import pytest
from sklearn.utils import estimator_checks

from skgraphembed.submersion import SubmersionEmbedder, SubmersionNeighbors


def expected_failures(estimator):
    """Weights are relative: a repeated row is more evidence, and lands in two folds."""
    checks = [
        f"check_sample_weight_equivalence_on_{x}_data" for x in ("dense", "sparse")
    ]
    return dict.fromkeys(checks, expected_failures.__doc__)


@estimator_checks.parametrize_with_checks(
    [SubmersionEmbedder(), SubmersionNeighbors(SubmersionEmbedder(max_iter=5))],
    expected_failed_checks=expected_failures,
)
def test_full_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize(
    "name",
    [
        "check_dataframe_column_names_consistency",
        "check_get_feature_names_out_error",
        "check_global_output_transform_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
    ],
)
def test_set_output_and_feature_name_checks(name):
    getattr(estimator_checks, name)(
        "SubmersionEmbedder", SubmersionEmbedder(max_iter=3)
    )


def test_neighbors_check_column_names():
    estimator_checks.check_dataframe_column_names_consistency(
        "SubmersionNeighbors", SubmersionNeighbors(SubmersionEmbedder(max_iter=3))
    )
