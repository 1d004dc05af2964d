<?xml version="1.0" encoding="UTF-8"?>
<gresources>
  <gresource prefix="/map">
    <file>index.html</file>
    <file>style.css</file>
    <file>main.js</file>
    <file>chart.js</file>
    <file>city.js</file>
    <file>colours.js</file>
    <file>zones.js</file>
  </gresource>
</gresources>
