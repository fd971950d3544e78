<?xml version='1.0' encoding='utf-8'?>
<testsuites name="Test Results" tests="3" failures="2" errors="0" skipped="0" time="0.000">
  <testsuite name="TestGet" file="tests/API/test_users/TestGet" timestamp="2026-09-21T14:20:00.000" tests="1" failures="1" errors="0" skipped="0" time="0.000">
    <testcase name="test_one" classname="unit" file="tests/API/test_users/TestGet" time="0.000">
      <failure message="no">no</failure>
    </testcase>
  </testsuite>
  <testsuite name="unit" file="unit" timestamp="2026-09-21T14:20:00.000" tests="2" failures="1" errors="0" skipped="0" time="0.000">
    <testcase name="test_two" classname="test_login" file="unit" time="0.000" />
    <testcase name="test_bad" classname="unit" file="unit" time="0.000">
      <failure message="collection failure">collection failure
ImportError</failure>
    </testcase>
  </testsuite>
</testsuites>
