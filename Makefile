PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
# The demo never touches your own model.
DEMO := SPAMNB_MODEL=build/demo/model.joblib $(BIN)/spamnb

.PHONY: demo test test-recipes lint fuzz test-wheel test-oldest bench corpora docs clean

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	$(BIN)/python -m compileall -q spamnb
	touch $@

demo: $(READY)
	rm -rf build/demo
	$(DEMO) train --spam corpora/spam.mbox --ham corpora/ham.mbox
	$(DEMO) classify corpora/try
	$(DEMO) explain --top 5 corpora/try/disguised.eml
	$(DEMO) evaluate

# The tests start the command a thousand times, so it must not have to compile anything.
test: $(READY)
	$(BIN)/python -m compileall -q spamnb
	$(BIN)/pytest -q -n auto --dist worksteal

# The slow ones: real mail servers and clients. Postfix needs root.
test-recipes: $(READY)
	$(BIN)/pytest -q -m recipes

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict spamnb
	$(BIN)/lint-imports

fuzz: $(READY)
	$(BIN)/python -m tools.fuzz $(FUZZ)

# Builds the sdist, the wheel from it, and runs the main job from an install of that wheel.
test-wheel: $(READY)
	rm -rf dist build/wheel
	$(BIN)/python -m build --quiet
	$(PYTHON) -m venv build/wheel
	build/wheel/bin/pip install --quiet dist/*.whl
	cd build/wheel && bin/spamnb train -m model --spam ../../corpora/spam.mbox --ham ../../corpora/ham.mbox
	cd build/wheel && bin/spamnb classify -m model --exit-status ../../corpora/try/prize.eml
	cd build/wheel && test -f share/man/man1/spamnb.1 && test -f lib/*/site-packages/spamnb/py.typed

test-oldest: $(READY)
	$(BIN)/uv venv --clear --python $(PYTHON) build/oldest
	$(BIN)/uv pip install --python build/oldest --resolution lowest-direct --editable '.[dev]'
	build/oldest/bin/pytest -q -n auto

bench: $(READY) corpora
	$(BIN)/python -m tools.bench $(BENCH)

corpora: corpora/spamassassin

corpora/spamassassin:
	$(PYTHON) tools/fetch_corpus.py $@

docs: $(READY)
	$(BIN)/python -m tools.man_page > docs/spamnb.1
	$(BIN)/python -m tools.picture > docs/explain.svg

clean:
	rm -rf .venv build dist
