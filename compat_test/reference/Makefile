# Fetches the real engines, and builds the programs that drive them.
BUILD := ../../build/reference
ENGINES := kafka spark4 spark3 hive4 hive2 iceberg partitioners

need = @command -v $(1) >/dev/null || { echo "$(1) is missing: install $(2)" >&2; exit 1; }

.PHONY: all lint
.DELETE_ON_ERROR:
.SECONDARY:

all: $(ENGINES:%=$(BUILD)/%.built) node_modules/.package-lock.json

$(BUILD)/kafka.built: KafkaReference.java StreamsReference.java
$(BUILD)/spark4.built $(BUILD)/spark3.built: SparkReference.java SparkRecipe.java
$(BUILD)/hive4.built $(BUILD)/hive2.built: HiveReference.java
$(BUILD)/iceberg.built: IcebergReference.java
$(BUILD)/partitioners.built: PartitionersReference.java

$(BUILD)/%.built: $(BUILD)/%.classpath Server.java
	$(call need,javac,a JDK of version 17 or 21)
	@echo javac $*
	@javac -proc:none -Xlint:all,-path,-classfile -Werror -d $(BUILD)/$* -cp "$$(cat $<)" $(filter %.java,$^)
	@touch $@

$(BUILD)/%.classpath: pom.xml
	$(call need,mvn,Maven)
	mvn -B -q -P $* dependency:build-classpath -Dmdep.outputFile=$(abspath $@)
	@touch $@

node_modules/.package-lock.json: package-lock.json
	$(call need,npm,Node.js and npm)
	npm ci --no-audit --no-fund

lint: $(BUILD)/checkstyle.classpath node_modules/.package-lock.json
	@java -cp "$$(cat $<)" com.puppycrawl.tools.checkstyle.Main -c checkstyle.xml *.java
	npx eslint .
