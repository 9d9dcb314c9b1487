// How each kind of panel looks.
import * as common from '@grafana/grafana-foundation-sdk/common';
import * as heatmap from '@grafana/grafana-foundation-sdk/heatmap';
import { DataqueryBuilder, PromQueryFormat, QueryEditorMode } from '@grafana/grafana-foundation-sdk/prometheus';
import * as stat from '@grafana/grafana-foundation-sdk/stat';
import * as timeseries from '@grafana/grafana-foundation-sdk/timeseries';
import { jaegerLink, type Search } from './jaeger-links.ts';
import { label } from './promql.ts';

export interface Panel {
  readonly title: string;
  readonly description: string;
  readonly unit: 's' | 'short' | 'percentunit' | 'currencyUSD';
  readonly query: string;
  /** The attributes that name a series. */
  readonly legend?: readonly string[];
  readonly search?: Search;
}

export type PanelBuilder = stat.PanelBuilder | timeseries.PanelBuilder | heatmap.PanelBuilder;

function target({ query, legend = [] }: Panel): DataqueryBuilder {
  return new DataqueryBuilder()
    .refId('A')
    .editorMode(QueryEditorMode.Code)
    .expr(query)
    .legendFormat(legend.map((attribute) => `{{${label(attribute)}}}`).join(' ') || '__auto');
}

function describe<Builder extends PanelBuilder>(builder: Builder, panel: Panel): Builder {
  builder.title(panel.title).description(panel.description);
  if (panel.search) builder.dataLinks([jaegerLink(panel.search)]);
  return builder;
}

export function figure(panel: Panel): stat.PanelBuilder {
  return describe(new stat.PanelBuilder(), panel)
    .height(4)
    .unit(panel.unit)
    .colorMode(common.BigValueColorMode.None)
    .graphMode(common.BigValueGraphMode.None)
    .reduceOptions(new common.ReduceDataOptionsBuilder().calcs(['lastNotNull']))
    .withTarget(target(panel).instant());
}

export function lines(panel: Panel): timeseries.PanelBuilder {
  const legend = new common.VizLegendOptionsBuilder()
    .showLegend(true)
    .displayMode(common.LegendDisplayMode.List)
    .placement(common.LegendPlacement.Bottom);
  return describe(new timeseries.PanelBuilder(), panel)
    .height(8)
    .unit(panel.unit)
    .min(0)
    .legend(legend)
    .withTarget(target(panel).range());
}

export function bars(panel: Panel): timeseries.PanelBuilder {
  return lines(panel)
    .drawStyle(common.GraphDrawStyle.Bars)
    .barAlignment(common.BarAlignment.Before)
    .fillOpacity(80)
    .maxDataPoints(120)
    .stacking(new common.StackingConfigBuilder().mode(common.StackingMode.Normal));
}

export function heat(panel: Panel): heatmap.PanelBuilder {
  return describe(new heatmap.PanelBuilder(), panel)
    .height(8)
    .maxDataPoints(120)
    .calculate(false)
    .yAxis(new heatmap.YAxisConfigBuilder().unit(panel.unit))
    .withTarget(target(panel).range().format(PromQueryFormat.Heatmap));
}
