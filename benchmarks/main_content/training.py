"""Learns a weight for each common word, and then trees over the features that use those weights."""

from collections import defaultdict

import lightgbm
import numpy
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from benchmarks.main_content.examples import Examples, Word
from dcrawl._content.main_content.features import Vocabulary, describe
from dcrawl._content.main_content.model import UNIT, Learned, Split

_CREDIT = (
    "Learned from WCXB, the Web Content Extraction Benchmark by Murrough Foley,"
    " github.com/Murrough-Foley/web-content-extraction-benchmark, under CC BY 4.0."
    " Its labels were drafted by a language model and reviewed by people."
)
_FOLDS = 4  # shares no factor with the number of folds that the score uses
_FEWEST_DOMAINS = 12  # that must use a word
_LEAST_WEIGHT = 3  # in hundredths of log-odds
# Sites that pages often name. The model is not to know them, nor the data set's own.
_SITES = (
    "amazon facebook fb github google instagram linkedin pinterest reddit tiktok twitter youtube"
)
_TREES = 120
_BOOSTING = {
    "objective": "cross_entropy",
    "learning_rate": 0.11,
    "num_leaves": 10,
    "min_data_in_leaf": 150,
    "feature_fraction": 0.4,
    "lambda_l2": 10,
    "max_bin": 31,
    "deterministic": True,
    "force_row_wise": True,
    "num_threads": 1,
    "verbose": -1,
}


def train(pages: list[Examples]) -> Learned:
    # The trees must learn how far to trust the words on a site that is new to them. So each page
    # is described with weights that were learned without its domain.
    rows, described = [], []
    for fold in range(_FOLDS):
        vocabulary = Vocabulary(*_weigh_words([p for p in pages if p.page.fold(_FOLDS) != fold]))
        for page in pages:
            if page.page.fold(_FOLDS) == fold:
                rows += describe(page.outline, vocabulary)
                described.append(page)
    targets, weights = _targets_and_weights(described)
    weights **= 0.5  # or a few long passages would decide everything
    data = lightgbm.Dataset(numpy.array(rows, float), targets, weight=weights / weights.mean())
    trees = lightgbm.train(_BOOSTING, data, _TREES).dump_model()["tree_info"]
    return Learned(_CREDIT, *_weigh_words(pages), [_node(t["tree_structure"]) for t in trees])


def _weigh_words(pages: list[Examples]) -> tuple[dict[str, int], dict[str, int]]:
    """Returns the weights of words in names, and of words in text."""
    common = _common_words(pages)
    vectorizer = DictVectorizer()
    matrix = vectorizer.fit_transform(
        {" ".join(word): 1 for word in words & common} for page in pages for words in page.words
    )
    targets, weights = _targets_and_weights(pages)
    regression = LogisticRegression(C=0.1, max_iter=1000).fit(matrix, targets > 0.5, weights**0.7)
    learned = {"name": {}, "text": {}}
    for column, weight in zip(vectorizer.feature_names_, regression.coef_[0], strict=True):
        place, word = column.split()
        if abs(hundredths := round(100 * weight)) >= _LEAST_WEIGHT:
            learned[place][word] = hundredths
    return learned["name"], learned["text"]


def _common_words(pages: list[Examples]) -> set[Word]:
    domains = defaultdict(set)
    for page in pages:
        domain = page.page.domain
        for word in set().union(*page.words):
            domains[word].add(domain)
    sites = {*_SITES.split(), *(page.page.domain.partition(".")[0] for page in pages)}
    return {w for w in domains if len(domains[w]) >= _FEWEST_DOMAINS and w[1] not in sites}


def _targets_and_weights(pages: list[Examples]) -> tuple[numpy.ndarray, numpy.ndarray]:
    return (
        numpy.concatenate([page.targets for page in pages]),
        numpy.concatenate([page.weights for page in pages]),
    )


def _node(node: dict) -> Split | int:
    if "leaf_value" in node:
        return round(node["leaf_value"] / UNIT)
    threshold = float(f"{node['threshold']:.4g}")
    return Split(
        node["split_feature"], threshold, _node(node["left_child"]), _node(node["right_child"])
    )
