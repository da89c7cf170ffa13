# Fetches the real engines, and builds the programs that drive them.
BUILD := ../../build/reference
ENGINES := kafka spark4 spark3 catalog4 catalog3 hive4 hive2 iceberg partitioners glue
OLD_BROKERS := kafka39 kafka28
PYTHON := ../../build/python

need = @command -v $(1) >/dev/null || { echo "$(1) is missing: install $(2)" >&2; exit 1; }

.PHONY: all lint
.DELETE_ON_ERROR:
.SECONDARY:

all: $(ENGINES:%=$(BUILD)/%.built) $(OLD_BROKERS:%=$(BUILD)/%.classpath) node_modules/.package-lock.json $(PYTHON)/installed

$(BUILD)/kafka.built: KafkaReference.java StreamsReference.java
$(BUILD)/spark4.built $(BUILD)/spark3.built: SparkReference.java SparkRecipe.java
$(BUILD)/catalog4.built $(BUILD)/catalog3.built: CatalogReference.java CatalogRecipe.java
$(BUILD)/hive4.built $(BUILD)/hive2.built: HiveReference.java
$(BUILD)/iceberg.built: IcebergReference.java
$(BUILD)/partitioners.built: PartitionersReference.java
$(BUILD)/glue.built: GlueReference.java

$(BUILD)/%.built: $(BUILD)/%.classpath Server.java
	$(call need,javac,a JDK of version 17 or 21)
	@echo javac $*
	@javac -proc:none -Xlint:all,-path,-classfile -Werror -d $(BUILD)/$* -cp "$$(cat $<)" $(filter %.java,$^)
	@touch $@

$(BUILD)/%.classpath: pom.xml
	$(call need,mvn,Maven)
	mvn -B -q -P $* dependency:build-classpath -Dmdep.outputFile=$(abspath $@)
	@touch $@

# A Spark, its Iceberg, and the jar that `make spark` builds.
$(BUILD)/catalog%.classpath: pom.xml
	$(call need,mvn,Maven)
	mvn -B -q -P spark$*,iceberg-spark$* dependency:build-classpath -Dmdep.outputFile=$(abspath $@) -Dmdep.regenerateFile
	@printf :%s $(abspath ../../build/keyplace-spark.jar) >>$@

node_modules/.package-lock.json: package-lock.json
	$(call need,npm,Node.js and npm)
	npm ci --no-audit --no-fund

$(PYTHON)/installed: requirements.txt
	$(call need,python3,Python 3.11 or later with venv)
	python3 -m venv --clear $(PYTHON)
	$(PYTHON)/bin/pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@

lint: $(BUILD)/checkstyle.classpath node_modules/.package-lock.json $(PYTHON)/installed
	@java -cp "$$(cat $<)" com.puppycrawl.tools.checkstyle.Main -c checkstyle.xml *.java ../../spark/src
	npx eslint .
	$(PYTHON)/bin/ruff check --no-cache *.py
	$(PYTHON)/bin/ruff format --no-cache --check *.py
	$(PYTHON)/bin/mypy --cache-dir $(PYTHON)/mypy *.py
